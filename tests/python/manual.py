"""Runs the examples of docs/python.md. A line that is only a comment is what they must print."""

import re

from harness import ROOT


def check_examples(server, capsys, *, with_transformers):
    page = (ROOT / "docs/python.md").read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    code = "".join(block for block in blocks if ("transformers" in block) == with_transformers)
    expected = re.findall(r"^ *# (.*)", code, re.MULTILINE)
    assert expected
    exec(code.replace("127.0.0.1:50051", server.address), {})
    assert capsys.readouterr().out.splitlines() == expected
