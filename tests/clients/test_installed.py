"""Installs the build, and uses it as another project would."""

import re
import shlex

import pytest

from commands import run
from harness import PROGRAM, ROOT, SANITIZED, Server

pytestmark = pytest.mark.skipif(SANITIZED, reason="sanitized libraries are not for installing")

EXAMPLES = ROOT / "clients/c/examples"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after it was installed, since nothing in it may depend on its place."""
    folder = tmp_path_factory.mktemp("installed")
    # Naming the one component spares install_manifest.txt, which may be of a real installation.
    run(
        "cmake",
        "--install",
        PROGRAM.parent,
        "--prefix",
        folder / "first",
        "--component",
        "Unspecified",
    )
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    (library,) = prefix.rglob("liblogitd.so")
    return library.parent


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    socket = tmp_path_factory.mktemp("service") / "socket"
    with Server("--listen", "127.0.0.1:0", "--listen", f"unix:{socket}") as server:
        yield server.addresses


def check_example(program, addresses, **variables):
    (promised,) = re.findall(r"Prints: (.*) \*/", (EXAMPLES / f"{program.name}.c").read_text())
    for address in addresses:
        assert run(program, address, **variables).strip() == promised


def test_the_program_is_installed(prefix):
    assert run(prefix / "bin/logitd", "--version") == run(PROGRAM, "--version")


@pytest.mark.parametrize(
    ("name", "package"),
    [("in_process", "logitd"), ("beams", "logitd"), ("client", "logitd-client")],
)
def test_an_example_builds_with_pkg_config(name, package, libraries, addresses, tmp_path):
    only_ours = {"PKG_CONFIG_LIBDIR": str(libraries / "pkgconfig")}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", package, **only_ours))
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    run("cc", *strict, EXAMPLES / f"{name}.c", *flags, "-o", tmp_path / name)
    check_example(tmp_path / name, addresses, LD_LIBRARY_PATH=str(libraries))


def test_the_examples_build_with_cmake(prefix, addresses, tmp_path):
    run("cmake", "-S", EXAMPLES, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    check_example(tmp_path / "in_process", addresses)
    check_example(tmp_path / "client", addresses)


def test_the_headers_serve_cpp(prefix, libraries, tmp_path):
    source = tmp_path / "version.cpp"
    source.write_text(
        "#include <logitd/client.h>\n#include <cstdio>\n"
        "int main() { std::puts(logitd_version()); return logitd_ping(nullptr, nullptr); }\n"
    )
    strict = ["-std=c++11", "-Wall", "-Wextra", "-Werror"]
    run("c++", *strict, f"-I{prefix}/include", "-c", source, cwd=tmp_path)
    # c++ would bring its own runtime, which may be older than the one that gRPC was built for.
    run("cc", "version.o", f"-L{libraries}", "-llogitd-client", "-llogitd", "-o", "a", cwd=tmp_path)
    version = run(tmp_path / "a", LD_LIBRARY_PATH=str(libraries))
    assert run(PROGRAM, "--version") == f"logitd {version}"


@pytest.mark.parametrize(
    ("library", "headers"),
    [("liblogitd.so", ["logitd.h", "cuda.h"]), ("liblogitd-client.so", ["client.h"])],
)
def test_a_library_exports_what_its_headers_declare(library, headers, prefix, libraries):
    text = "".join((prefix / "include/logitd" / header).read_text() for header in headers)
    declared = re.findall(r"^(?!static|typedef)\w[^(\n]*\b(logitd_\w+)\(", text, re.MULTILINE)
    exported = run("nm", "--dynamic", "--defined-only", "-j", libraries / library).split()
    released = (ROOT / "tests/clients/released/c.txt").read_text()
    assert {each for each in exported if not each.startswith("LOGITD_")} == {
        f"{name}@@LOGITD_0.{1 if f'{name}(' in released else 2}" for name in declared
    }


def test_the_library_loads_nothing_of_the_network(libraries):
    loaded = set(re.findall(r"(lib[\w+-]+)\.so", run("ldd", libraries / "liblogitd.so")))
    assert "libc" in loaded
    assert loaded <= {"libc", "libm", "libdl", "libpthread", "libcrypto", "libxxhash", "libyajl"}


def test_the_library_alone_looks_for_nothing_of_the_network(tmp_path):
    run("cmake", "-S", ROOT, "-B", tmp_path, "-G", "Ninja", "-DLOGITD_LIBRARY_ONLY=ON")
    assert "liblogitd.so" in (tmp_path / "build.ninja").read_text()
    settings = (tmp_path / "CMakeCache.txt").read_text().splitlines()
    found = [line for line in settings if not line.startswith(("//", "#"))]
    assert not [line for line in found if re.search("grpc|protobuf|protoc|libuv", line)]


@pytest.mark.parametrize("page", ["library", "c-client"])
def test_the_manual_quotes_the_examples(page):
    blocks = re.findall(
        r"```c\n(.*?)```", (ROOT / f"docs/reference/{page}.md").read_text(), re.DOTALL
    )
    examples = "".join("".join(path.read_text().split()) for path in EXAMPLES.glob("*.c"))
    assert blocks
    assert all("".join(block.split()) in examples for block in blocks)
