import pytest

from manual import check_examples


@pytest.mark.parametrize("page", ["gpu", "structured-output", "transformers"])
def test_the_examples_with_a_model_print_what_the_page_shows(server, capsys, page):
    check_examples(f"docs/guides/{page}.md", server, capsys)
