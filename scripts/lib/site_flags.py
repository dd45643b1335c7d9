"""A MkDocs hook that ends the page on commands with the help of each, from build/logitd."""

import re
import subprocess
from pathlib import Path

from mkdocs.structure.pages import Page

PROGRAM = Path(__file__).parents[2] / "build/logitd"


def help_of(*words: str) -> str:
    return subprocess.check_output([PROGRAM, *words, "--help"], encoding="utf-8")


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.src_uri != "reference/commands.md":
        return markdown
    commands = re.findall(r"^  (\w+(?: \w+)?)  ", help_of(), re.MULTILINE)
    return markdown + "".join(
        f"\n## Flags of `logitd {name}`\n\n```text\n{help_of(*name.split())}```\n"
        for name in commands
    )
