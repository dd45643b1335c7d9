"""Three replicas under mutual TLS keep every token right while the cluster moves them."""

import base64
import contextlib
import json
import re
import secrets
import subprocess

import pytest

from certificates import make_identity

REPLICAS = "--selector=app.kubernetes.io/component=sampler,app.kubernetes.io/instance=logitd"
STREAMS = 12
LOAD = [f"--streams={STREAMS}", "--batch=4", "--length=100", "--width=8192", "--rate=600"]
LOAD += ["--mix=chat", "--mix=json", "--mix=grammar", "--report-format=json"]
LOAD_TEST = {
    "args": [*LOAD, "--duration=3"],
    "tlsSecret": "client",
    "tokenSecret": "tokens",
    "resources": {"requests": {"cpu": "50m", "memory": "128Mi"}},
}
VALUES = {
    "replicas": 3,
    "resources": {
        "requests": {"cpu": "50m", "memory": "128Mi"},
        "limits": {"cpu": 1, "memory": "512Mi"},
    },
    "tls": {"secret": "server", "clientCaSecret": "server"},
    "tokenSecret": "tokens",
    "vocabularies": {"volume": {"configMap": {"name": "models"}}, "names": {"bytes": "bytes"}},
    "catalogs": {"volume": {"emptyDir": {}}},
    # The tests read metrics through the API server, which is no pod.
    "networkPolicy": {"scrapers": [{"ipBlock": {"cidr": "0.0.0.0/0"}}]},
    "loadTest": LOAD_TEST,
}


def make_credentials(namespace, folder):
    authority = make_identity(folder, "authority")
    for name in ("server", "client"):
        identity = make_identity(folder, name, authority, f"logitd-headless.{namespace.name}.svc")
        files = {
            "ca.crt": authority.certificate,
            "tls.crt": identity.certificate,
            "tls.key": identity.key,
        }
        flags = [f"--from-file={key}={path}" for key, path in files.items()]
        namespace.kubectl("create", "secret", "generic", name, *flags)
    token = secrets.token_hex(16)
    flags = [f"--from-literal={key}={token}\n" for key in ("tokens", "token")]
    namespace.kubectl("create", "secret", "generic", "tokens", *flags)


class Fleet:
    def __init__(self, namespace):
        self.namespace = namespace
        self.values = VALUES

    def change(self, **values):
        self.values = self.values | values
        self.namespace.chart("upgrade", self.values, "--install")
        self.settle()

    def settle(self):
        """Waits until the replicas are ready, and those that they replace have gone."""
        self.namespace.kubectl("rollout", "status", "deployment/logitd", "--timeout=5m")
        self.namespace.wait_until(lambda: len(self.pods()) == self.values["replicas"])

    def pods(self):
        return {pod["metadata"]["name"] for pod in self.namespace.get("pods", REPLICAS)["items"]}

    def metric(self, pod, name):
        path = f"/api/v1/namespaces/{self.namespace.name}/pods/{pod}:9464/proxy/metrics"
        return float(re.search(rf"\n{name} (.*)", self.namespace.kubectl("get", "--raw", path))[1])

    def await_tokens(self, pods):
        """Waits until the pods have answered more."""

        def tokens():
            return sum(self.metric(pod, "logitd_tokens_total") for pod in pods)

        before = tokens()
        self.namespace.wait_until(lambda: tokens() > before + 500)

    def start_job(self, changes):
        values = self.values | changes
        job = self.namespace.chart("template", values, "--show-only=templates/tests/load.yaml")
        self.namespace.kubectl("replace", "--force", "--cascade=foreground", "-f-", text=job)

    @contextlib.contextmanager
    def load(self, rebalance=3600):
        """Load from before the block until after it. Each of its tokens must be right."""
        arguments = [*LOAD, "--duration=3600", "--check=10000000", f"--rebalance={rebalance}"]
        self.start_job({"loadTest": LOAD_TEST | {"args": arguments}})
        self.await_tokens(self.pods())
        command = [*self.namespace.kubectl_command, "logs", "job/logitd-load", "--follow"]
        report = {}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as follower:
            try:
                follower.stdout.readline()
                yield report
                self.await_tokens(self.pods())
            finally:
                self.namespace.kubectl("delete", "job", "logitd-load", "--cascade=foreground")
                log = follower.stdout.read()
        assert "{" in log, log
        report |= json.loads(log[log.rindex("{") : log.rindex("}") + 1])
        print(*(f"{key} {report[key]}" for key in ("checked_tokens", "moves", "max_us")))
        assert report["wrong_sequences"] == report["failed_rows"] == report["lost_streams"] == 0, (
            log
        )
        assert report["checked_tokens"] == report["answered_tokens"] > 0


@pytest.fixture(scope="module")
def fleet(namespace, tmp_path_factory):
    make_credentials(namespace, tmp_path_factory.mktemp("credentials"))
    ranks = "".join(f"{base64.b64encode(bytes([byte])).decode()} {byte}\n" for byte in range(256))
    namespace.kubectl("create", "configmap", "models", f"--from-literal=bytes={ranks}")
    made = Fleet(namespace)
    made.change()
    return made


def test_replicas_follow_their_limits_and_mounts(fleet, namespace):
    pod = min(fleet.pods())
    assert fleet.metric(pod, "logitd_threads") == 1
    assert fleet.metric(pod, "logitd_memory_budget_bytes") == 512 << 20
    messages = [json.loads(line)["message"] for line in namespace.kubectl("logs", pod).splitlines()]
    assert any("bytes" in message and "256 tokens" in message for message in messages)


def test_a_release_with_generated_credentials_passes_its_test(namespace):
    values = {"replicas": 1, "resources": VALUES["resources"]}
    values["loadTest"] = {key: LOAD_TEST[key] for key in ("args", "resources")}
    namespace.chart("install", values, "--wait", release="plain")
    try:
        assert "Succeeded" in namespace.helm("test", "plain")
    finally:
        namespace.helm("uninstall", "plain", "--wait", "--cascade=foreground")


def test_helm_test_passes(fleet, namespace):
    assert "Succeeded" in namespace.helm("test", "logitd")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"tls": {"secret": "server"}}, "needs a client certificate"),
        ({"loadTest": LOAD_TEST | {"tokenSecret": ""}}, "token"),
    ],
    ids=["certificate", "token"],
)
def test_a_client_without_credentials_is_refused(fleet, namespace, values, cause):
    fleet.start_job(values)
    assert not namespace.job_succeeds("logitd-load")
    assert cause in namespace.kubectl("logs", "job/logitd-load")


def test_a_rolling_upgrade_changes_no_token(fleet):
    old = fleet.pods()
    with fleet.load() as report:
        fleet.change(logLevel="debug")
    assert old.isdisjoint(fleet.pods())
    assert report["moves"] >= STREAMS


@pytest.mark.parametrize("grace", [-1, 1], ids=["drained", "killed"])
def test_a_deleted_pod_changes_no_token(fleet, namespace, grace):
    with fleet.load() as report:
        busiest = max(fleet.pods(), key=lambda pod: fleet.metric(pod, "logitd_sequences"))
        namespace.kubectl("delete", "pod", busiest, f"--grace-period={grace}")
        fleet.settle()
    assert report["moves"] > 0


def test_a_new_replica_takes_a_share_and_changes_no_token(fleet):
    old = fleet.pods()
    with fleet.load(rebalance=5):
        fleet.change(replicas=4)
        (new,) = fleet.pods() - old
        fleet.await_tokens([new])


def test_the_disruption_budget_covers_the_replicas(fleet, namespace):
    def budget():
        status = namespace.get("poddisruptionbudget", "logitd")["status"]
        return status["currentHealthy"], status["disruptionsAllowed"]

    namespace.wait_until(lambda: budget() == (fleet.values["replicas"], 1))
