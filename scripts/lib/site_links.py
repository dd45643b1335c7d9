"""MkDocs hooks that let the pages link as they do in the repository.

The pages at its top join the site, with the README as the first. So does each source file that a
page links to, as plain text. A link to a file that is missing is left for MkDocs to report.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
TOP_PAGES = {
    "README.md": "index.md",
    "CHANGELOG.md": "CHANGELOG.md",
    "CONTRIBUTING.md": "CONTRIBUTING.md",
}
# The path of a link within the repository, without its fragment.
LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")


def place_in_site(path: str) -> str:
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return TOP_PAGES.get(path, f"source/{path}.txt")


def place_in_repository(page: File) -> str:
    return next((p for p, uri in TOP_PAGES.items() if uri == page.src_uri), f"docs/{page.src_uri}")


def resolve(link: str, page: File) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(place_in_repository(page)), link))


def on_files(files: Files, config: MkDocsConfig) -> Files:
    def add(path: str) -> None:
        uri = place_in_site(path)
        if uri not in files.src_uris and (ROOT / path).is_file():
            files.append(File.generated(config, uri, abs_src_path=str(ROOT / path)))

    for path in TOP_PAGES:
        add(path)
    for page in files.documentation_pages():
        for link in LINK.findall(page.content_string):
            add(resolve(link, page))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    folder = posixpath.dirname(page.file.src_uri) or "."
    return LINK.sub(
        lambda link: posixpath.relpath(place_in_site(resolve(link[0], page.file)), folder), markdown
    )
