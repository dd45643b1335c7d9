"""Runs programs, and reads the commands and flags that logitd's help lists."""

import functools
import re
import subprocess

from harness import PROGRAM, clean_environment


def run(*command, cwd=None, **variables):
    """The output of a command that must succeed."""
    environment = clean_environment(**variables)
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@functools.cache
def flags_by_command():
    names = re.findall(r"^  (\w+(?: \w+)?)  ", run(PROGRAM, "--help"), re.MULTILINE)
    assert {"serve", "catalog build"} < set(names)
    helps = {name: run(PROGRAM, *name.split(), "--help") for name in names}
    return {
        name: re.findall(r"^  (--[\w-]+)\s", text, re.MULTILINE) for name, text in helps.items()
    }
