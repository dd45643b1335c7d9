from manual import check_examples


def test_the_workers_example_prints_what_the_manual_shows(server, capsys):
    check_examples("docs/python.md", server, capsys, with_torch=True)
