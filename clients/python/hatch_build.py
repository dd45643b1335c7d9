"""Generates the logitd.v1 modules from proto/ when the package is built."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ProtobufHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        source = Path(self.root, "src")
        proto = Path(self.root, "../../proto").resolve()
        # A source distribution has no proto/, and brings the modules with it.
        if files := sorted(proto.glob("logitd/v1/*.proto")):
            for stale in source.glob("logitd/v1/*_pb2.py*"):
                stale.unlink()
            outputs = [f"--python_out={source}", f"--pyi_out={source}"]
            protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{proto}"]
            subprocess.run([*protoc, *outputs, *map(str, files)], check=True)
        module = (source / "logitd/v1/sampler_pb2.py").read_text()
        generator = module.partition("# Protobuf Python Version: ")[2].split()[0]
        build_data["dependencies"].append(f"protobuf>={generator}")
