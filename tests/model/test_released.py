"""What has been released of the modules that need PyTorch stays."""

from harness import ROOT
from surface import transformers_facts


def test_no_released_name_signature_or_keyword_of_generate_has_changed():
    released = (ROOT / "tests/clients/released/transformers.txt").read_text().splitlines()
    assert released
    assert set(released) - set(transformers_facts()) == set()
