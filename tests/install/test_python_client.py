"""Installs the Python client in each way, and runs the README's example on the packaged service."""

import os
import re
import shutil
import sys

import pytest

from commands import run
from harness import PROGRAM, ROOT, Server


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
def sources(repository, wheels, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--sdist", "--outdir", folder, repository / "clients/python")
    (wheel,), (sdist,) = wheels.glob("logitd-*.whl"), folder.glob("*.tar.gz")
    url = f"git+{repository.as_uri()}#subdirectory=clients/python"
    return {"wheel": wheel, "sdist": sdist, "git": url}


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """Those that scripts/package makes."""
    folder = tmp_path_factory.mktemp("wheels")
    script = 'source scripts/lib/setup.sh; source scripts/lib/wheels.sh; make_wheels "$1" "$2"'
    tools = os.environ.get("LOGITD_TOOLS", ROOT / ".tools")
    run("bash", "-c", script, "bash", PROGRAM.parent, folder, cwd=ROOT, LOGITD_TOOLS=tools)
    return folder


def install(folder, *arguments):
    """Into an empty environment, whose interpreter it returns."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip("--python", folder / "bin/python", "install", "--no-compile", *arguments)
    return folder / "bin/python"


def check_the_readmes_example(python, client):
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    code, count = re.subn(r"logitd\.(Client|Local|connect)\(.*?\)", client, example)
    printed = run(python, "-I", "-c", code, cwd=python.parent)
    assert (count, bool(printed)) == (1, True)
    assert printed.splitlines() == re.findall(r"^ *# (.*)", example, re.MULTILINE)


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_the_readmes_example_runs_in_an_empty_environment(kind, sources, prefix, tmp_path):
    python = install(tmp_path, sources[kind])
    with Server(program=prefix / "bin/logitd") as server:
        check_the_readmes_example(python, f"logitd.Client({server.address!r})")
    with pytest.raises(AssertionError, match="install logitd-local=="):
        check_the_readmes_example(python, "logitd.Local()")

    (metadata,) = tmp_path.glob("lib/*/site-packages/logitd-*.dist-info")
    assert metadata.stem == "-".join(run(prefix / "bin/logitd", "--version").split())
    assert (metadata / "licenses/LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert (metadata.parent / "logitd/py.typed").exists()


def test_the_wheels_need_no_service_and_no_system_package(wheels, tmp_path):
    (native,) = wheels.glob("logitd_local-*-cp310-abi3-manylinux*.whl")
    assert native.stat().st_size < 15_000_000
    python = install(tmp_path, *wheels.iterdir())
    check_the_readmes_example(python, "logitd.Local()")

    libraries = list(tmp_path.glob("lib/*/site-packages/logitd*/**/*.so*"))
    libraries += tmp_path.glob("lib/*/site-packages/logitd_local.abi3.so")
    needed = set(re.findall(r"NEEDED +(\S+)", run("objdump", "-p", *libraries)))
    outside = {name for name in needed if not name.startswith("ld-linux")}
    assert (
        {"libc.so.6"} <= outside - {each.name for each in libraries} <= {"libc.so.6", "libm.so.6"}
    )

    if list(PROGRAM.parent.glob("clients/python-cuda/logitd_cuda/*.so")):
        run(python, "-I", "-c", "from logitd._cuda.package import kernels; kernels().Sampler")
