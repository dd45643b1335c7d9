import re
import subprocess

from harness import PROGRAM, ROOT, Server, clean_environment

UNIT = (ROOT / "deploy/systemd/logitd.service").read_text()


def test_systemd_finds_nothing_to_say_about_the_unit(tmp_path):
    unit = tmp_path / "logitd.service"
    unit.write_text(UNIT.replace("ExecStart=logitd", f"ExecStart={PROGRAM}"))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    # It only warns of a misspelt key, and also reports on the host's other units.
    assert "logitd" not in done.stderr
    assert done.returncode == 0


def test_the_service_starts_with_the_units_variables(tmp_path):
    unit = re.sub(r"(127.0.0.1):\d+", r"\1:0", UNIT).replace("/run/logitd", str(tmp_path))
    variables = dict(re.findall(r"^Environment=(\w+)=(.*)", unit, re.MULTILINE))
    with Server(env=variables, listeners=2) as server:
        assert "metrics and probes on" in "".join(server.log)
        assert (tmp_path / "socket.shm").is_socket()


def test_a_wider_listener_without_credentials_stops_the_unit_for_good():
    env = clean_environment(LOGITD_LISTEN="0.0.0.0:0")
    done = subprocess.run([PROGRAM, "serve"], env=env, capture_output=True, timeout=60)
    assert f"RestartPreventExitStatus={done.returncode}\n" in UNIT
