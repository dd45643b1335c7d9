"""Runs an engine's HTTP server on loopback."""

import socket
import subprocess
import time
from contextlib import contextmanager

import openai
import pytest

from harness import PATIENCE_SECONDS


@contextmanager
def serving(command, env=None):
    """Gives OpenAI's client for a command that takes `--host` and `--port`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = subprocess.Popen([*command, "--host=127.0.0.1", f"--port={port}"], env=env)
    try:
        while not _is_listening(port):
            assert process.poll() is None
            time.sleep(0.2)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("no_proxy", "127.0.0.1")
            yield openai.OpenAI(
                base_url=f"http://127.0.0.1:{port}/v1", api_key="none", max_retries=0
            )
    finally:
        process.terminate()
        process.wait(PATIENCE_SECONDS)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
