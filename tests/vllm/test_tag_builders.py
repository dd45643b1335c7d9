"""The structural tags that vLLM builds for its own families of models."""

from itertools import product

import pytest
import vllm.parser.harmony  # noqa: F401  (it registers its builder)
import xgrammar
from vllm.tool_parsers.structural_tag_registry import _VLLM_STRUCTURAL_TAG_REGISTRY as BUILDERS

import logitd
from decoding import every_byte
from family_outputs import VLLM, check_messages, hy_v4, tools
from structural_tags import definitions

TOY = every_byte(special=["<ctrl3>", "<ctrl4>"])
CHOICES = ["auto", "required", {"type": "function", "function": {"name": "plan"}}]


@pytest.mark.parametrize("family", BUILDERS)
def test_every_tag_opens(client, family):
    for choice, strict, reasoning in product(CHOICES, (True, False), (True, False)):
        listed = [
            {**tool, "function": tool["function"] | {"strict": strict}} for tool in definitions()
        ]
        tag = BUILDERS[family](*xgrammar.normalize_tool_choice(listed, choice), reasoning, "")
        with TOY.open(client, logitd.from_structural_tag(tag)) as opened:
            assert client.masks([opened]).any()


def builder(family, strict, suffix=""):
    def build(choice, reasoning):
        request = xgrammar.normalize_tool_choice(tools(strict), choice)
        return BUILDERS[family](*request, reasoning, suffix)

    return build


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("family", BUILDERS)
def test_a_turn_as_the_family_writes_it_gives_its_message(client, family, strict):
    check_messages(client, VLLM[family], builder(family, strict))


def test_markers_may_have_a_checkpoints_suffix(client):
    check_messages(client, hy_v4(":6124c78e"), builder("hy_v4", True, ":6124c78e"))
