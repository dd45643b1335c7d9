import pytest

pytest.register_assert_rewrite("harness", "decoding", "manual")

from harness import client, server  # noqa: E402, F401
