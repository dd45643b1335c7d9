"""The Python client on a GPU, or else on the double of the driver."""

import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "decoding", "awaiting", "twins")

from harness import PROGRAM, client, local_server, pytest_generate_tests, server  # noqa: E402, F401

sys.path[:0] = [str(Path(__file__).parent), str(PROGRAM.parent / "clients/python-cuda")]
