"""What holds for the flags of all commands."""

import re
import subprocess

import pytest

from commands import flags_by_command, run
from harness import PROGRAM, ROOT, clean_environment


def test_the_manuals_commands_have_only_flags_that_exist():
    manual = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    for command, flags in flags_by_command().items():
        uses = re.findall(rf"logitd {command} ([^`\n|]*)", manual)
        assert uses
        assert set(re.findall(r"--[a-z-]+", " ".join(uses))) <= {*flags, "--help"}, command


def test_the_help_fits_a_terminal():
    for command in ["", *flags_by_command()]:
        assert max(map(len, run(PROGRAM, *command.split(), "--help").splitlines())) <= 80


@pytest.mark.parametrize(
    ("command", "variable"),
    [
        ("check", "LOGITD_CHECK_KEY_ORDER"),
        ("load", "LOGITD_LOAD_FORMAT"),
        ("catalog build a b", "LOGITD_CATALOG_BUILD_FORMAT"),
    ],
)
def test_a_command_has_variables_of_its_own(command, variable, tmp_path):
    env = clean_environment(**{variable: "other"})
    done = subprocess.run([PROGRAM, *command.split()], env=env, cwd=tmp_path, capture_output=True)
    assert done.returncode == 2
    assert done.stderr.decode().startswith(f'logitd: {variable} "other": expected')


def test_the_services_variables_do_not_reach_a_load_run_beside_it(server):
    variables = {"LOGITD_VOCABULARY": "a=b", "LOGITD_TLS_CERTIFICATE": "c", "LOGITD_TLS_KEY": "d"}
    flags = ["--target", server.address, "--steps=1", "--warmup=0", "--width=100"]
    assert "tokens" in run(PROGRAM, "load", *flags, **variables)
