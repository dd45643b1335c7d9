"""Runs a page's Python examples. A line that is only a comment is what they must print."""

import re

from harness import ROOT, SANITIZED


def check_examples(page, server, capsys):
    """The server listens in place of the page's, and of `Local` in a build that has none."""
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.DOTALL)
    code = "".join(blocks)
    expected = re.findall(r"^ *# (.*)", code, re.MULTILINE)
    assert expected
    if SANITIZED:
        code = re.sub(r"logitd\.(Local|connect)\(\)", f"logitd.Client({server.address!r})", code)
    exec(re.sub(r"127\.0\.0\.1:50051|unix:/tmp/logitd\.sock", server.address, code), {})
    assert capsys.readouterr().out.splitlines() == expected
