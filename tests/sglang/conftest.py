"""SGLang's own classes, with the plug-in loaded through its entry point."""

import pytest
from sglang.srt.plugins import load_plugins

pytest.register_assert_rewrite("harness", "decoding")

from harness import server  # noqa: E402, F401

load_plugins()
