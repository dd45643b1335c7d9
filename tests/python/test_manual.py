import pytest

from manual import check_examples


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/python.md",
        "docs/samplers.md",
        "docs/beams.md",
        "docs/catalogs.md",
        "docs/speculation.md",
        "docs/failover.md",
    ],
)
def test_the_examples_print_what_the_page_shows(server, capsys, page):
    check_examples(page, server, capsys)


def test_so_do_those_of_the_transports(local_server, capsys):
    check_examples("docs/transports.md", local_server, capsys)
