"""The Debian package."""

import re

from commands import flags_by_command, run
from harness import PROGRAM, ROOT


def test_it_is_named_as_debian_names_packages(package):
    version = run(PROGRAM, "--version").split()[1]
    architecture = run("dpkg", "--print-architecture").strip()
    assert package.name == f"logitd_{version}_{architecture}.deb"
    assert run("dpkg-deb", "--field", package, "Package") == "logitd\n"


def test_it_depends_on_the_package_of_each_library_that_it_loads(package, prefix):
    files = [prefix / "bin/logitd", *prefix.rglob("liblogitd*.so")]
    needed = set(re.findall(r"NEEDED.*\[(lib(?!logitd).*)\]", run("readelf", "--dynamic", *files)))
    owners = {run("dpkg-query", "--search", f"*-linux-gnu/{name}").split(":")[0] for name in needed}
    depends = run("dpkg-deb", "--field", package, "Depends").split(",")
    assert {"libc6", "libuv1"} < owners
    assert {entry.split()[0] for entry in depends} == owners


def test_it_tells_the_loader_of_its_libraries(package):
    assert "ldconfig" in run("dpkg-deb", "--info", package, "postinst")


def test_its_files_are_roots_and_readable_by_all(package):
    lines = [line.split() for line in run("dpkg-deb", "--contents", package).splitlines()]
    assert {line[1] for line in lines} == {"root/root"}
    assert {line[0] for line in lines} == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx"}


def test_it_has_what_the_manual_lists(prefix):
    page = (ROOT / "docs/installing.md").read_text()
    paths = re.findall(r"`((?:bin|include|lib|share)/[^`]*)`", page)
    assert len(paths) > 5
    assert [path for path in paths if not any(prefix.glob(path))] == []


def test_a_c_program_builds_and_runs_with_it(prefix, tmp_path):
    examples = ROOT / "clients/c/examples"
    run("cmake", "-S", examples, "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    (promised,) = re.findall(r"Prints: (.*) \*/", (examples / "in_process.c").read_text())
    assert run(tmp_path / "in_process").strip() == promised


def test_the_protocol_compiles_from_it(prefix, tmp_path):
    run("protoc", "-I.", f"-o{tmp_path}/set", "logitd/v1/sampler.proto", cwd=prefix / "include")
    assert b"SamplerService" in (tmp_path / "set").read_bytes()


def test_systemd_makes_the_units_user(prefix):
    (prefix.parent / "etc").mkdir()
    run("systemd-sysusers", "--root", prefix.parent)
    (user,) = re.findall(r"User=(.*)", (prefix / "lib/systemd/system/logitd.service").read_text())
    assert (prefix.parent / "etc/passwd").read_text().startswith(f"{user}:")


def test_the_man_page_has_every_flag_under_its_command(prefix):
    page = run("man", "--manpath", prefix / "share/man", "logitd", MANWIDTH="200", LC_ALL="C")
    sections = re.findall(r"^   logitd (.*)\n((?:(?: {4}.*)?\n)*)", page, re.MULTILINE)
    shown = {name: re.findall(r"^ {7}(--[\w-]+)\s", text, re.MULTILINE) for name, text in sections}
    assert shown == flags_by_command()


def test_groff_has_no_warning_about_the_man_page(prefix):
    assert run("sh", "-c", "groff -man -ww -z man1/logitd.1 2>&1", cwd=prefix / "share/man") == ""
