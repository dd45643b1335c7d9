from manual import check_examples


def test_the_examples_for_transformers_print_what_the_page_shows(server, capsys):
    check_examples("docs/guides/transformers.md", server, capsys)
