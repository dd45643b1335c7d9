"""The manual's commands for grpcurl, as they are typed, against the packaged service."""

import json
import re

from commands import run
from harness import ROOT, Server


def test_the_manuals_calls_work_as_typed(prefix):
    page = (ROOT / "docs/reference/protocol.md").read_text()
    blocks = re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    plain, constrained = (block for block in blocks if "grpcurl" in block)
    with Server(program=prefix / "bin/logitd") as server:

        def typed(block):
            return run(
                "bash", "-euo", "pipefail", "-c", block.replace("127.0.0.1:50051", server.address)
            )

        assert json.loads(typed(plain))["rows"]["topTokens"] == [1, 2]
        assert (
            typed(constrained).splitlines() == re.findall(r"^# (.*)", constrained, re.M) == ["true"]
        )
