"""Reads MaskBench and the JSON Schema test suite from their archives."""

import json
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

# The suite says which draft a schema is by its folder, and most schemas do not say it themselves.
DIALECTS = {
    "draft4": "http://json-schema.org/draft-04/schema#",
    "draft6": "http://json-schema.org/draft-06/schema#",
    "draft7": "http://json-schema.org/draft-07/schema#",
    "draft2019-09": "https://json-schema.org/draft/2019-09/schema",
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
}
# Optional tests of keywords that the specification lets a validator take as annotations.
ANNOTATION_TESTS = {"format", "format-assertion.json", "content.json"}


@dataclass(frozen=True)
class Case:
    corpus: str
    name: str
    schema: str
    tests: list[dict[str, Any]]  # each has "data" and "valid"


def json_files(archive: Path) -> list[tuple[PurePosixPath, bytes]]:
    with tarfile.open(archive) as tar:
        return sorted(
            (PurePosixPath(member.name), file.read())
            for member in tar
            if member.name.endswith(".json") and (file := tar.extractfile(member))
        )


def maskbench(archive: Path, every: int) -> Iterator[Case]:
    for path, content in json_files(archive)[::every]:
        case = json.loads(content)
        yield Case("MaskBench", path.stem, json.dumps(case["schema"]), case.get("tests", []))


def official_suite(archive: Path) -> Iterator[Case]:
    for path, content in json_files(archive):
        draft = next((part for part in path.parts if part in DIALECTS), None)
        if draft is None:
            continue
        place = path.parts[path.parts.index(draft) :]
        annotations = "optional" in place and not ANNOTATION_TESTS.isdisjoint(place)
        for group in json.loads(content):
            schema = group["schema"]
            if isinstance(schema, dict):
                schema = {"$schema": DIALECTS[draft], **schema}
            yield Case(
                "optional formats" if annotations else "test suite",
                f"{'/'.join(place)}: {group['description']}",
                json.dumps(schema),
                group["tests"],
            )
