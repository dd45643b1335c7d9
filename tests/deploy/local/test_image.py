import json
import re
import secrets
import shutil
import subprocess

from commands import run
from harness import PROGRAM, ROOT, Server, clean_environment


def test_the_dockerfile_copies_all_that_the_build_reads(tmp_path):
    dockerfile = (ROOT / "deploy/image/Dockerfile").read_text()
    for sources in re.findall(r"^COPY (?!--from)(.*) \S+$", dockerfile, re.MULTILINE):
        for source in sources.split():
            (tmp_path / source).parent.mkdir(parents=True, exist_ok=True)
            copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
            copy(ROOT / source, tmp_path / source)
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja")
    assert run("ninja", "-C", tmp_path / "build", "-t", "query", "logitd").startswith("logitd:")


def test_its_command_starts_only_once_it_has_credentials(tmp_path):
    dockerfile = re.sub(r"(0.0.0.0):\d+", r"\1:0", (ROOT / "deploy/image/Dockerfile").read_text())
    command = json.loads(re.search(r"^CMD (.*)", dockerfile, re.MULTILINE)[1])
    assert "--metrics" not in command
    bare = subprocess.run(
        [PROGRAM, *command], env=clean_environment(), capture_output=True, timeout=60
    )
    assert (bare.returncode, b"--token-file" in bare.stderr) == (2, True)
    (tmp_path / "tokens").write_text(secrets.token_hex(16))
    with Server(*command[1:], env={"LOGITD_TOKEN_FILE": str(tmp_path / "tokens")}) as server:
        assert server.address.startswith("0.0.0.0:")
