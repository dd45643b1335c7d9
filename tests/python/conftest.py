import pytest

pytest.register_assert_rewrite("presets", "harness", "decoding", "manual", "awaiting")

from harness import client, local_server, pytest_generate_tests, server  # noqa: E402, F401
