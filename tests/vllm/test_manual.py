"""The examples of docs/guides/vllm.md, on the real model that they name."""

import functools
import json
import os
import re
import shlex
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import vllm
from small_model import SMALL_ENGINE

from harness import PATIENCE_SECONDS, ROOT, Server

PAGE = (ROOT / "docs/guides/vllm.md").read_text()
ADDRESS = "127.0.0.1:50051"
# Warming up with fewer rows is quicker.
ENGINE = SMALL_ENGINE | {"max_num_seqs": 1}


def test_the_offline_example_prints_what_the_manual_shows(server, monkeypatch):
    (code,) = re.findall(r"^```python\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    monkeypatch.setattr(vllm, "LLM", functools.partial(vllm.LLM, **ENGINE))
    printed = []
    names = {"print": printed.append}
    exec(code.replace(ADDRESS, server.address), names)
    names["llm"].llm_engine.engine_core.shutdown()
    assert printed == re.findall(r"^# (.*)", code, re.MULTILINE)


@contextmanager
def serving(address):
    """Runs the manual's command, and yields a function that posts a request to it."""
    command = re.search(r"^vllm (serve .*?)\n```", PAGE, re.MULTILINE | re.DOTALL)[1]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = [f"--{name}" + ("" if value is True else f"={value}") for name, value in ENGINE.items()]
    process = subprocess.Popen(
        [
            Path(sys.executable).with_name("vllm"),
            *shlex.split(command.replace("\\\n", "").replace(ADDRESS, address)),
            *flags,
            *("--host=127.0.0.1", f"--port={port}"),
        ],
        env=os.environ | {"VLLM_ENABLE_V1_MULTIPROCESSING": "1"},
    )
    try:
        while not is_listening(port):
            assert process.poll() is None
            time.sleep(0.2)
        yield functools.partial(post, f"http://127.0.0.1:{port}/v1/chat/completions")
    finally:
        process.terminate()
        process.wait(PATIENCE_SECONDS)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def post(url, **fields):
    body = {"messages": [{"role": "user", "content": "Name the capital of France."}], **fields}
    request = urllib.request.Request(
        url, json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(request, timeout=2 * PATIENCE_SECONDS) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as response:
        return response.code, json.load(response)


def test_the_served_model_follows_a_schema_and_names_each_failure():
    schema = {
        "properties": {"capital": {"enum": ["Paris", "Oslo"]}},
        "required": ["capital"],
        "additionalProperties": False,
        "type": "object",
    }
    response_format = {"type": "json_schema", "json_schema": {"name": "city", "schema": schema}}
    with Server() as server, serving(server.address) as ask:
        status, answer = ask(structured_outputs={"json_object": True, "whitespace_pattern": " ?"})
        assert status == 400
        assert "does not support whitespace_pattern" in answer["error"]["message"]

        status, answer = ask(response_format=response_format, temperature=0)
        assert status == 200
        assert json.loads(answer["choices"][0]["message"]["content"]) == {"capital": "Paris"}

        server.kill()
        status, answer = ask(max_tokens=1)
        assert status == 503
        assert answer["error"]["message"].startswith("logitd: ")
