"""The package logitd-local, and the client without it."""

import ctypes
import inspect
import re
import sys
from pathlib import Path

import pytest
from gpu import on_gpu

import logitd
import logitd_cuda
from commands import run
from decoding import noise, refused
from harness import ROOT
from logitd._companion import RELEASE
from logitd._cuda import package
from logitd_cuda import structs

LIBRARY = Path(logitd_cuda.__file__).with_name("liblogitd_cuda.so")
CONSTANTS = {"SKIP": "LD_CUDA_", "DRAW": "LD_CUDA_", "SPARSE": "LD_CUDA_", "NO_TOKEN": "LD_"}
CONSTANTS |= dict.fromkeys(["F32", "F16", "BF16"], "LD_")


def test_the_bindings_structs_are_the_c_compilers(tmp_path):
    facts = [f"{prefix}{name} == {getattr(structs, name)}" for name, prefix in CONSTANTS.items()]
    for _, kind in inspect.getmembers(structs, inspect.isclass):
        if ctypes.Structure not in kind.__bases__:
            continue
        facts.append(f"sizeof({kind.__doc__}) == {ctypes.sizeof(kind)}")
        for name, *_ in kind._fields_:
            field = getattr(kind, name)
            facts.append(f"offsetof({kind.__doc__}, {name}) == {field.offset}")
            facts += [f"sizeof((({kind.__doc__} *)0)->{name}) == {field.size}"] * bool(field.size)
    assert len(facts) > 150
    source = tmp_path / "layouts.c"
    assertions = "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
    source.write_text(f'#include "sampling/cuda/sampler.h"\n{assertions}')
    run("cc", "-std=gnu11", "-fsyntax-only", f"-I{ROOT}", source)


def test_a_packed_row_is_a_row():
    names = inspect.signature(structs.pack_row).parameters
    fields = {name: value for value, name in enumerate(names, 1)}
    assert structs.pack_row(**fields) == bytes(structs.Row(**fields))


def test_the_library_is_self_contained():
    exported = [
        line.split()[-1] for line in run("nm", "-D", "--defined-only", LIBRARY).splitlines()
    ]
    assert "ld_cuda_submit" in exported
    assert all(name.startswith("ld_cuda_") for name in exported)
    needed = re.findall(r"NEEDED +(?!ld-linux)(\S+)", run("objdump", "-p", LIBRARY))
    assert {"libc.so.6"} <= set(needed) <= {"libc.so.6", "libm.so.6"}


def test_all_have_one_version():
    assert logitd_cuda.__version__ == RELEASE
    assert f'version = "{RELEASE}"' in (ROOT / "clients/python-local/pyproject.toml").read_text()
    client = (ROOT / "clients/python/pyproject.toml").read_text()
    assert f'version = "{RELEASE}"' in client
    assert f"logitd-local=={RELEASE}" in client


@pytest.fixture
def changed(monkeypatch):
    """A monkeypatch, with the client looking for the package anew."""

    def forget():
        package.is_installed.cache_clear()
        package.kernels.cache_clear()

    forget()
    yield monkeypatch
    forget()


def open_two(client):
    return [client.open(logitd.Vocabulary.of_size(50), seed=1) for _ in range(2)]


def check_that_rows_travel(client):
    (ours, theirs), logits = open_two(client), noise(1, 50)
    pending = client.submit([ours], on_gpu(logits))
    assert pending.tokens.is_cuda
    assert pending.tokens.tolist() == [client.step([theirs], logits)[0].token]
    assert client.statistics().drawn_rows == 0


def test_without_the_package_rows_travel(client, changed):
    changed.setitem(sys.modules, "logitd_cuda", None)
    check_that_rows_travel(client)


def test_they_do_from_a_gpu_that_cannot_run_the_kernels(client, changed, caplog):
    changed.setattr(logitd_cuda, "Sampler", lambda _, real=logitd_cuda.Sampler: real(1000))
    check_that_rows_travel(client)
    assert "copied to the host: cannot find that GPU" in caplog.text


def test_another_release_of_the_package_is_an_error(client, changed):
    changed.setattr(logitd_cuda, "__version__", "0.0.9")
    sequences = open_two(client)
    with refused("UNSUPPORTED", f"logitd-local is 0.0.9.*install logitd-local=={RELEASE}"):
        client.step(sequences, on_gpu(noise(2, 50)))
    assert not any(each.error for each in client.step(sequences, noise(2, 50)))
