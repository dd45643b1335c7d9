"""Starts the real service for tests, and checks that it stops cleanly."""

import http.client
import os
import queue
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import logitd

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("LOGITD_PROGRAM", ROOT / "build/logitd")).resolve()
SANITIZED = os.environ.get("LOGITD_SANITIZED") == "1"
# Only a failing test waits this long.
PATIENCE_SECONDS = 60
HEAP = 'logitd_memory_bytes{use="heap"}'

# So that logitd.Local runs what was built with that program, in child processes too.
_NATIVE = PROGRAM.parent / "clients/python-local"
sys.path.insert(0, str(_NATIVE))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_NATIVE), os.getenv("PYTHONPATH")]))

_READY = re.compile(r'(?:logitd: |"message":")listening on ([^"\n]*)')


def eventually(condition):
    """For a change that no event announces."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def clean_environment(**variables):
    """This process's variables, without any that would configure the service."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LOGITD_")}
    return kept | variables


class Server:
    """`logitd serve ARGUMENTS`, ready for calls once made. As a context, it stops on the way out.

    It takes a free port unless the arguments or `env` name listeners; `listeners` says how many
    to wait for where that is not the number of `--listen` flags.
    """

    def __init__(self, *arguments, env=None, listeners=None, program=PROGRAM):
        env = env or {}
        arguments = [str(argument) for argument in arguments]
        flags = sum(argument.startswith("--listen") for argument in arguments)
        if flags == 0 and "LOGITD_LISTEN" not in env:
            arguments += ["--listen", "127.0.0.1:0"]
        self.process = subprocess.Popen(
            [program, "serve", *arguments],
            env=clean_environment(**env),
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        self.log = []
        self._announced = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()
        try:
            self.addresses = [self._next_address() for _ in range(listeners or flags or 1)]
        except BaseException:
            self.kill()
            raise
        self.address = self.addresses[0]

    def client(self, **options):
        patient = {"timeout": PATIENCE_SECONDS, "patience": PATIENCE_SECONDS}
        return logitd.Client(self.address, **patient | options)

    def stop(self, with_signal=signal.SIGTERM):
        """Fails unless the service exits with 0, as it does not after a sanitizer's report."""
        self.process.send_signal(with_signal)
        try:
            self.process.wait(PATIENCE_SECONDS)
        finally:
            self.kill()
        assert self.process.returncode == 0, f"exit {self.process.returncode}\n{''.join(self.log)}"

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._reader.join()

    def resident_bytes(self):
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.stop()

    def _read_log(self):
        with self.process.stderr as lines:
            for line in lines:
                self.log.append(line)
                if ready := _READY.search(line):
                    self._announced.put(ready[1])
        self._announced.put(None)

    def _next_address(self):
        address = self._announced.get(timeout=PATIENCE_SECONDS)
        assert address is not None, f"the service did not start\n{''.join(self.log)}"
        return address


class MonitoredServer(Server):
    """One with a listener for metrics and probes."""

    def __init__(self, *arguments, **options):
        super().__init__("--metrics", "127.0.0.1:0", *arguments, **options)
        self.metrics_address = re.search(r"metrics and probes on ([\d.:]+)", "".join(self.log))[1]

    def get(self, path):
        connection = http.client.HTTPConnection(self.metrics_address, timeout=PATIENCE_SECONDS)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def metrics(self):
        """Under a sanitizer, a busy loop can be slow enough to count as stuck for a moment."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (answer := self.get("/metrics"))[0] != 200:
            assert time.monotonic() < deadline, answer
        samples = [line.split() for line in answer[1].splitlines() if line[0] != "#"]
        return {name: float(value) for name, value in samples}


@pytest.fixture(scope="session")
def server():
    """The service that most tests share."""
    with Server("--threads", 2) as shared:
        yield shared


def in_process(**options):
    if SANITIZED:
        pytest.skip("this interpreter cannot load code that was built with a sanitizer")
    return logitd.Local(**{"threads": 2, "timeout": PATIENCE_SECONDS} | options)


@pytest.fixture
def client(request):
    """A stream of the test's own to the shared service, or a `Local` in its turn."""
    is_local = getattr(request, "param", None) == "in_process"
    with in_process() if is_local else request.getfixturevalue("server").client() as connected:
        yield connected


def pytest_generate_tests(metafunc):
    """Where a conftest imports this, a test's `client` is of each kind in turn."""
    fixtures = set(metafunc.fixturenames)
    is_marked = metafunc.definition.get_closest_marker("service_only")
    if (
        "client" in fixtures
        and not fixtures & {"server", "local_server", "fleet"}
        and not is_marked
    ):
        kinds = ["service"] if SANITIZED else ["service", "in_process"]
        metafunc.parametrize("client", kinds, indirect=True)


@pytest.fixture(scope="session")
def local_server(tmp_path_factory):
    """One on a unix socket, which offers shared memory."""
    path = tmp_path_factory.mktemp("local") / "socket"
    with Server("--threads", 2, "--listen", f"unix:{path}") as shared:
        yield shared
