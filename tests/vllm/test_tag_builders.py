"""The structural tags that vLLM builds for its own families of models."""

from itertools import product

import pytest
import vllm.parser.harmony  # noqa: F401  (it registers its builder)
import xgrammar
from vllm.tool_parsers.structural_tag_registry import _VLLM_STRUCTURAL_TAG_REGISTRY as BUILDERS

import logitd
from decoding import every_byte
from structural_tags import definitions

TOY = every_byte(special=["<ctrl3>", "<ctrl4>"])
CHOICES = ["auto", "required", {"type": "function", "function": {"name": "plan"}}]


@pytest.mark.parametrize("family", BUILDERS)
def test_every_tag_opens(client, family):
    for choice, strict, reasoning in product(CHOICES, (True, False), (True, False)):
        tools = [
            {**tool, "function": tool["function"] | {"strict": strict}} for tool in definitions()
        ]
        tag = BUILDERS[family](*xgrammar.normalize_tool_choice(tools, choice), reasoning, "")
        with TOY.open(client, logitd.from_structural_tag(tag)) as opened:
            assert client.masks([opened]).any()
