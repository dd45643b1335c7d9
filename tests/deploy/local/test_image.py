import re
import shutil

from commands import run
from harness import ROOT


def test_the_dockerfile_copies_all_that_the_build_reads(tmp_path):
    dockerfile = (ROOT / "deploy/image/Dockerfile").read_text()
    for sources in re.findall(r"^COPY (?!--from)(.*) \S+$", dockerfile, re.MULTILINE):
        for source in sources.split():
            (tmp_path / source).parent.mkdir(parents=True, exist_ok=True)
            copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
            copy(ROOT / source, tmp_path / source)
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja")
    assert run("ninja", "-C", tmp_path / "build", "-t", "query", "logitd").startswith("logitd:")
