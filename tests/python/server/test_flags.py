"""What holds for the flags of all commands."""

import re
import subprocess

import pytest

from commands import flags_by_command, run
from harness import PROGRAM, ROOT, clean_environment

PAGES = {
    "serve": "reference/commands",
    "check": "reference/commands",
    "load": "guides/load",
    "catalog build": "guides/catalogs",
}


@pytest.mark.parametrize(("command", "page"), PAGES.items())
def test_the_manual_names_every_flag(command, page):
    named = re.findall(r"--[a-z-]+", (ROOT / f"docs/{page}.md").read_text())
    usage = run(PROGRAM, *command.split(), "--help").partition("\n")[0]
    operands = re.findall(r"--[a-z-]+", usage)
    assert set(flags_by_command()[command]) - {*named, *operands} == set()


def test_the_manuals_tables_name_no_other_flag():
    pages = "".join((ROOT / f"docs/{PAGES[name]}.md").read_text() for name in ("serve", "load"))
    named = re.findall(r"(?:^\| |`, )`(--[a-z-]+)", pages, re.MULTILINE)
    assert named
    assert set(named).difference(*flags_by_command().values()) == set()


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
