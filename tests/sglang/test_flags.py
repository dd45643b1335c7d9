"""The flags that select logitd, and those that its sampler cannot go with."""

import argparse

import pytest
from sglang.srt.layers.sampler import create_sampler
from sglang.srt.runtime_context import get_context
from sglang.srt.server_args import ServerArgs

from decoding import refused


def test_the_command_line_takes_both_backends():
    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)
    words = "--model-path any --grammar-backend logitd --sampling-backend logitd"
    parsed = parser.parse_args(words.split())
    assert (parsed.grammar_backend, parsed.sampling_backend) == ("logitd", "logitd")


@pytest.mark.parametrize(
    "flag", [{"speculative_algorithm": "NGRAM"}, {"pp_size": 2}, {"rl_on_policy_target": "fsdp"}]
)
def test_a_mode_that_would_go_round_the_sampler_stops_the_start(flag):
    (name,) = flag
    settings = get_context().override_server_args(sampling_backend="logitd", **flag)
    with settings, refused("UNSUPPORTED", name.replace("_", "-")):
        create_sampler()
