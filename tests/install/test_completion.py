"""Presses Tab in real shells."""

import os
import pty
import re
import select
import subprocess

import pytest

from commands import flags_by_command
from harness import PATIENCE_SECONDS

START_OF_LINE, TAB = "\x01", "\t"
SHELLS = {
    "bash": (["--norc"], "source {}/bash-completion/completions/logitd"),
    "zsh": (
        ["-f"],
        "bindkey -e; fpath+=({}/zsh/vendor-completions); autoload compinit; compinit -uD",
    ),
}


class Terminal:
    def __init__(self, descriptor):
        self.descriptor = descriptor

    def enter(self, keys):
        """Types a line, and waits for what it prints between STX and ETX."""
        os.write(self.descriptor, f"{keys}\n".encode())
        shown = b""
        while not (printed := re.search(rb"\x02(.*)\x03", shown)):
            assert select.select([self.descriptor], [], [], PATIENCE_SECONDS)[0], shown
            shown += os.read(self.descriptor, 4096)
        return printed[1].decode()

    def complete(self, line):
        return self.enter(f"logitd {line}{TAB} {START_OF_LINE}show ").removeprefix("logitd ")


@pytest.fixture(scope="module", params=SHELLS)
def terminal(request, prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    (folder / "items.csv").touch()
    (folder / "items").mkdir()
    options, loading = SHELLS[request.param]
    ours, theirs = pty.openpty()
    shell = subprocess.Popen(
        ["setsid", "--ctty", request.param, *options],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=folder,
        env={"PATH": os.defpath, "HOME": str(folder), "TERM": "vt100"},
    )
    try:
        terminal = Terminal(ours)
        show = r"""show() { printf '\2%s\3\n' "$*"; }"""
        terminal.enter(f"{loading.format(prefix / 'share')}; {show}; show")
        yield terminal
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("se", "serve"),
        ("--v", "--version"),
        ("cat", "catalog"),
        ("catalog b", "catalog build"),
        ("catalog build items.c", "catalog build items.csv"),
        ("catalog build a b --format x", "catalog build a b --format xllm"),
        ("load --format b", "load --format bf16"),
        ("serve --log-level=w", "serve --log-level=warning"),
        ("serve --listen unix:/a --simd s", "serve --listen unix:/a --simd scalar"),
        ("serve --tls-key items.", "serve --tls-key items.csv"),
        ("serve --catalogs it", "serve --catalogs items"),
        ("serve --threads items.", "serve --threads items."),
        ("serve --allow-unauthenticated --thr", "serve --allow-unauthenticated --threads"),
        ("check --lis", "check --lis"),
    ],
)
def test_tab_completes_commands_choices_and_paths(terminal, typed, completed):
    assert terminal.complete(typed).rstrip("/=") == completed


def test_tab_completes_every_flag(terminal):
    for command, flags in flags_by_command().items():
        for flag in flags:
            if sum(other.startswith(flag[:-1]) for other in flags) == 1:
                assert (
                    terminal.complete(f"{command} {flag[:-1]}").rstrip("=") == f"{command} {flag}"
                )
