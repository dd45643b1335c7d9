import pytest

from commands import run
from harness import PROGRAM


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", PROGRAM.parent / "CPackConfig.cmake", "-B", folder)
    (made,) = folder.glob("*.deb")
    return made


@pytest.fixture(scope="session")
def prefix(package, tmp_path_factory):
    """The package's /usr. It is unpacked, so that the tests leave the system as it is."""
    root = tmp_path_factory.mktemp("root")
    run("dpkg-deb", "--extract", package, root)
    return root / "usr"
