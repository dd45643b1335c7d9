"""Runs `logitd load`, briefly."""

import json
import subprocess

from harness import PATIENCE_SECONDS, PROGRAM, clean_environment

WIDTH = 1000


def start(*arguments, **flags):
    flags = {"warmup": 0, "batch": 4, "steps": 25, "report_format": "json", "width": WIDTH} | flags
    words = [f"--{k.replace('_', '-')}={v}" for k, v in flags.items() if v is not None]
    return subprocess.Popen(
        [PROGRAM, "load", *words, *arguments],
        env=clean_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def finish(process):
    """The exit status, the report if there is one, and the last line of standard error."""
    try:
        output, log = process.communicate(timeout=PATIENCE_SECONDS)
    finally:
        process.kill()
    report = json.loads(output) if output.startswith("{") else output
    return process.returncode, report, log.strip().rpartition("\n")[2]


def load(*arguments, **flags):
    return finish(start(*arguments, **flags))


def good_report(*arguments, **flags):
    status, report, message = load(*arguments, **flags)
    assert status == 0, message
    return report


def await_progress(process):
    assert any("tokens/s" in line for line in process.stderr)
