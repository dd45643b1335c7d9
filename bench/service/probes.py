"""The things that are timed: the service under `logitd load`, and a bare socket."""

import json
import os
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

Figures = dict[str, float]

WARMUP_SECONDS = 0.3


def logitd(*arguments: str) -> "subprocess.Popen[str]":
    """Starts the program without the variables that would stand in for its flags."""
    return subprocess.Popen(
        [os.environ["LOGITD_PROGRAM"], *arguments],
        env={name: value for name, value in os.environ.items() if not name.startswith("LOGITD_")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


@dataclass(frozen=True)
class Service:
    pid: int
    poller: int  # the id of the thread that reads the sockets
    tcp: str
    unix: str

    def cpu_microseconds(self) -> Figures:
        """Of the whole process, and of the two threads that all its rows pass through."""
        threads = Path(f"/proc/{self.pid}/task")
        # Linux gives each process a CPU clock with this id.
        used = {"cpu_us": time.clock_gettime(~self.pid << 3 | 2) * 1e6}
        for key, thread in [("loop_us", self.pid), ("poller_us", self.poller)]:
            used[key] = int((threads / f"{thread}/schedstat").read_text().split()[0]) / 1e3
        return used

    def status_mib(self, name: str) -> float:
        """A size from /proc/PID/status, such as VmRSS."""
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) / 1024 for line in lines if line.startswith(f"{name}:"))

    def load(self, transport: str, seconds: float, **flags: object) -> Figures:
        """The report of `logitd load`, with the service's processor times for a row."""
        flags |= {
            "target": self.unix if transport == "shared" else self.tcp,
            "transport": transport,
            "duration": seconds,
            "warmup": WARMUP_SECONDS,
            "check": 2000,
            "report-format": "json",
        }
        words = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        with logitd("load", *words) as load:
            assert load.stdout is not None
            assert load.stderr is not None
            cpu_at = {line.strip(): self.cpu_microseconds() for line in load.stderr}
            report = load.stdout.read()
        if load.returncode != 0:
            raise SystemExit("\n".join([f"error: logitd load {' '.join(words)}", *cpu_at]))
        figures: Figures = json.loads(report)
        if figures["tokens"] == 0:
            raise SystemExit("error: no step was answered in a turn; raise --seconds")
        before, after = cpu_at["logitd: measuring"], cpu_at["logitd: checking the answers"]
        return figures | {key: (after[key] - before[key]) / figures["tokens"] for key in after}


@contextmanager
def running_service(folder: Path, threads: int, *flags: str) -> Iterator[Service]:
    listeners = ["--listen=127.0.0.1:0", f"--listen=unix:{folder}/logitd.sock"]
    with logitd("serve", *listeners, f"--threads={threads}", *flags) as process:
        try:
            assert process.stderr is not None
            log: list[str] = []
            while len(lines := [line for line in log if "listening on" in line]) < len(listeners):
                log.append(process.stderr.readline())
                if not log[-1]:
                    raise SystemExit(f"error: the service did not start: {''.join(log)}")
            tcp, unix = (line.split(" on ", 1)[1].strip() for line in lines)
            names = Path(f"/proc/{process.pid}/task").glob("*/comm")
            (poller,) = (name.parent.name for name in names if name.read_text() == "logitd-poll\n")
            yield Service(process.pid, int(poller), tcp, unix)
        finally:
            process.terminate()


def send_steps(address: tuple[str, int], rows: memoryview, step_size: int) -> None:
    """Sends a step for each byte that the receiver asks with."""
    with socket.create_connection(address) as sender:
        offset = 0
        while sender.recv(1):
            sender.sendall(rows[offset : offset + step_size])
            offset = (offset + step_size) % len(rows)


def socket_receive_us(rows: memoryview, row_size: int, batch: int, seconds: float) -> float:
    """Processor time to read a row from loopback TCP, into one buffer that holds a step."""
    step = bytearray(row_size * batch)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        sender = threading.Thread(target=send_steps, args=(listener.getsockname(), rows, len(step)))
        sender.start()
        with listener.accept()[0] as receiver:

            def receive_for(seconds: float) -> float:
                steps, end, start = 0, time.monotonic() + seconds, time.thread_time()
                while steps == 0 or time.monotonic() < end:
                    receiver.sendall(b"?")
                    if receiver.recv_into(step, 0, socket.MSG_WAITALL) < len(step):
                        raise SystemExit("error: a step did not arrive whole on the bare socket")
                    steps += 1
                return (time.thread_time() - start) * 1e6 / (steps * batch)

            receive_for(WARMUP_SECONDS)
            microseconds = receive_for(seconds)
        sender.join()
    return microseconds
