from manual import check_examples


def test_the_examples_print_what_the_manual_shows(server, capsys):
    check_examples(server, capsys, with_transformers=False)
