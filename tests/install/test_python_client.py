"""Installs the Python client in each way, and runs the README's example on the packaged service."""

import re
import shutil
import sys

import pytest

from commands import run
from harness import ROOT, Server


def pip(*arguments):
    run(sys.executable, "-m", "pip", "--quiet", *arguments)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What a commit of the working tree would hold, so without the generated modules."""
    folder = tmp_path_factory.mktemp("repository")
    for part in ("proto", "clients/python"):
        unwanted = shutil.ignore_patterns("*_pb2.py*", "__pycache__")
        shutil.copytree(ROOT / part, folder / part, ignore=unwanted)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=all"]):
        run(*git, *command)
    return folder


@pytest.fixture(scope="module")
def sources(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, repository / "clients/python")
    (wheel,), (sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")
    url = f"git+{repository.as_uri()}#subdirectory=clients/python"
    return {"wheel": wheel, "sdist": sdist, "git": url}


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_the_readmes_example_runs_in_an_empty_environment(kind, sources, prefix, tmp_path):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path)
    python = tmp_path / "bin/python"
    pip("--python", python, "install", "--no-compile", sources[kind])

    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    with Server(program=prefix / "bin/logitd") as server:
        code = example.replace("127.0.0.1:50051", server.address)
        printed = run(python, "-I", "-c", code, cwd=tmp_path)
    assert printed
    assert printed.splitlines() == re.findall(r"^ *# (.*)", example, re.MULTILINE)

    (metadata,) = tmp_path.glob("lib/*/site-packages/logitd-*.dist-info")
    assert metadata.stem == "-".join(run(prefix / "bin/logitd", "--version").split())
    assert (metadata / "licenses/LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert (metadata.parent / "logitd/py.typed").exists()
