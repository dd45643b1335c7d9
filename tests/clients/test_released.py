"""What has been released stays. test_installed.py checks that the libraries export it."""

from pathlib import Path

import pytest

from logitd.results import decode_results
from logitd.v1.sampler_pb2 import RowResults
from surface import FACTS


@pytest.mark.parametrize("language", FACTS)
def test_no_released_name_signature_layout_or_default_has_changed(language):
    released = (Path(__file__).parent / f"released/{language}.txt").read_text().splitlines()
    assert released
    assert set(released) - set(FACTS[language]()) == set()


def test_a_finish_that_only_a_later_service_knows_is_a_stop():
    rows = RowResults(tokens=[0] * 3, text_sizes=[0] * 3, matches=[True] * 3, finishes=[0, 2, 9])
    assert [each.finish for each in decode_results(rows, [False] * 3)] == [None, "length", "stop"]
