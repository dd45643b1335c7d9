import re
import shlex
import subprocess

import pytest

from certificates import make_identity
from harness import PATIENCE_SECONDS, PROGRAM, ROOT, Server
from manual import check_examples


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/reference/python.md",
        "docs/reference/asyncio.md",
        "docs/reference/samplers.md",
        "docs/guides/beams.md",
        "docs/guides/catalogs.md",
        "docs/guides/rl-rollouts.md",
        "docs/guides/speculation.md",
        "docs/guides/tool-calling.md",
    ],
)
def test_the_examples_print_what_the_page_shows(server, capsys, page):
    check_examples(page, server, capsys)


def test_so_do_those_of_the_transports(local_server, capsys):
    check_examples("docs/reference/transports.md", local_server, capsys)


def test_so_do_those_of_failover_and_its_credentials(server, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    authority = make_identity(tmp_path, "ca")
    for name in ("worker", "service"):
        make_identity(tmp_path, name, authority)
    (tmp_path / "token").write_text("a-token-0123456789")
    flags = "--tls-certificate service.crt --tls-key service.key --tls-client-ca ca.crt"
    with Server(*flags.split(), "--token-file", "token") as secured:
        page = (ROOT / "docs/guides/failover.md").read_text()
        (tmp_path / "page").write_text(re.sub(r"logitd-headless[\w.:]+", secured.address, page))
        check_examples(tmp_path / "page", server, capsys)


def test_the_first_commands_of_a_fleet_run():
    page = (ROOT / "docs/guides/operations.md").read_text()
    serve, load = re.search(r"^logitd serve (.*) &\nlogitd (load .*)", page, re.M).groups()
    with Server(*shlex.split(re.sub(r":\d+", ":0", serve))) as replica:
        command = PROGRAM, *shlex.split(load.replace("127.0.0.1:50051", replica.address))
        report = subprocess.check_output(command, text=True, timeout=PATIENCE_SECONDS)
    assert re.search(r"checked and right +[1-9]", report)
