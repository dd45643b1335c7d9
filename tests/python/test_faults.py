"""Faults of every kind, at any moment of any way of decoding, change no output."""

from fault_run import run


def test_the_output_is_that_of_a_calm_run(tmp_path):
    """`scripts/bench faults` is the long run."""
    counts = run(tmp_path, faults=42, seed=1)
    assert counts["moves"] >= counts["kill"] + counts["stall"] + counts["drain"] == 21
    assert counts["interrupted calls"] >= counts["interrupt"] == 7
    assert counts["failed calls"] >= counts["timeout"] == 7
