"""Tests that need a cluster. scripts/cluster-test runs them, and names the cluster."""

import base64
import json
import os
import secrets
import subprocess
import time
from pathlib import Path

import pytest

CHART = Path(__file__).parents[3] / "deploy/chart"
# Long enough for a cluster to add a node and pull the image. Only a failing test waits this long.
PATIENCE_SECONDS = 300


def pytest_addoption(parser):
    for name in ("--kubeconfig", "--context", "--image"):
        parser.addoption(name, required=True)


class RefusalError(Exception):
    """What kubectl or helm said on failing."""


def _run(command, text):
    # Helm's variables can name another cluster than its flags do.
    variables = {key: value for key, value in os.environ.items() if key[:5] != "HELM_"}
    done = subprocess.run(command, input=text, text=True, capture_output=True, env=variables)
    if done.returncode != 0:
        raise RefusalError(done.stderr)
    return done.stdout


class Namespace:
    """Runs kubectl and helm in one namespace of the named cluster."""

    RefusalError = RefusalError

    def __init__(self, options):
        self.name = f"logitd-test-{secrets.token_hex(4)}"
        self.image = options.image
        place = [f"--kubeconfig={options.kubeconfig}", f"--namespace={self.name}"]
        self.kubectl_command = ["kubectl", *place, f"--context={options.context}"]
        self._helm_command = ["helm", *place, f"--kube-context={options.context}"]

    def kubectl(self, *arguments, text=""):
        return _run([*self.kubectl_command, *arguments], text)

    def helm(self, *arguments, text=""):
        return _run([*self._helm_command, *arguments], text)

    def chart(self, verb, values, *arguments, release="logitd"):
        repository, _, tag = self.image.rpartition(":")
        values = {"image": {"repository": repository, "tag": tag}} | values
        return self.helm(verb, release, CHART, "--values=-", *arguments, text=json.dumps(values))

    def get(self, *arguments):
        return json.loads(self.kubectl("get", "--output=json", *arguments))

    def secret(self, name):
        data = self.get("secret", name)["data"]
        return {key: base64.b64decode(text).decode() for key, text in data.items()}

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            assert time.monotonic() < deadline, self.kubectl("describe", "pods")
            time.sleep(1)
        return result

    def job_succeeds(self, name):
        def ending():
            status = self.get("job", name)["status"]
            return status.keys() & {"succeeded", "failed"}

        return self.wait_until(ending) == {"succeeded"}


@pytest.fixture(scope="module")
def namespace(pytestconfig):
    """A new one under "restricted" Pod Security, which is deleted afterwards."""
    made = Namespace(pytestconfig.option)
    made.kubectl("create", "namespace", made.name)
    try:
        labels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        made.kubectl("label", "namespace", made.name, *labels)
        yield made
    finally:
        made.kubectl("delete", "namespace", made.name, "--wait=false")
