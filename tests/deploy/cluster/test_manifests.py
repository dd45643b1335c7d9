"""The API server checks what the chart renders, strictly and under "restricted" Pod Security."""

import json

import pytest

EVERYTHING = {
    "ipv6": True,
    "extraArgs": ["--max-streams=100"],
    "tls": {"secret": "server", "clientCaSecret": "clients"},
    "tokenSecret": "tokens",
    "vocabularies": {
        "volume": {"persistentVolumeClaim": {"claimName": "models"}},
        "names": {"llama3": "llama 3: #1/tokenizer.json,eos=128001+128009"},
    },
    "catalogs": {"volume": {"configMap": {"name": "catalogs"}}},
    "autoscaling": {"enabled": True},
    "disruptionBudget": {"maxUnavailable": "25%"},
    "networkPolicy": {"clients": [{"namespaceSelector": {"matchLabels": {"team": "serving"}}}]},
    "monitoring": {"dashboard": True, "labels": {"release": "prometheus"}},
    "loadTest": {"tlsSecret": "client", "tokenSecret": "token"},
    "podAnnotations": {"example.com/note": "true"},
    "podLabels": {"team": "serving"},
    "runAsUser": 1000680000,
    "priorityClassName": "high",
    "nodeSelector": {"kubernetes.io/os": "linux"},
    "tolerations": [{"key": "gpu", "operator": "Exists"}],
    "affinity": {"podAffinity": {}},
}
LEAST = {
    "disruptionBudget": {"enabled": False},
    "networkPolicy": {"enabled": False},
    "runAsUser": None,
    "spreadOver": [],
    "allowCleartext": True,
    "allowUnauthenticated": True,
}
ALWAYS = {"Deployment", "Service", "Job"}
DEFAULT = ALWAYS | {"PodDisruptionBudget", "NetworkPolicy"}


def validate(namespace, manifests):
    """The objects as the server would store them, by kind."""
    flags = ["--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors"]
    stored = json.loads(namespace.kubectl("apply", *flags, "-ojson", "-f-", text=manifests))
    return {each["kind"]: each for each in stored.get("items", [stored])}


def render(namespace, values, **options):
    return validate(namespace, namespace.chart("template", values, **options))


@pytest.mark.parametrize(
    ("values", "kinds"),
    [
        ({}, DEFAULT | {"Secret"}),
        (LEAST, ALWAYS),
        (EVERYTHING, DEFAULT | {"HorizontalPodAutoscaler", "ConfigMap"}),
    ],
    ids=["default", "least", "everything"],
)
def test_the_chart_is_valid(namespace, values, kinds):
    assert render(namespace, values).keys() == kinds


@pytest.mark.parametrize("release", ["a" * 53, "v1.2", "true"])
def test_release_names_fit(namespace, release):
    assert render(namespace, EVERYTHING, release=release).keys() > DEFAULT


def test_the_operators_objects_are_valid(namespace):
    if "servicemonitors" not in namespace.kubectl("api-resources", "--output=name"):
        pytest.skip("this cluster has no Prometheus Operator")
    objects = render(namespace, {"monitoring": {"serviceMonitor": True, "alerts": True}})
    monitor, headless = objects["ServiceMonitor"]["spec"], objects["Service"]
    assert monitor["selector"]["matchLabels"].items() <= headless["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] in [port["name"] for port in headless["spec"]["ports"]]
    assert objects["PrometheusRule"]["spec"]["groups"][0]["rules"]


def test_values_arrive_as_they_were_written(namespace, pytestconfig):
    objects = render(namespace, EVERYTHING)
    arguments = objects["Deployment"]["spec"]["template"]["spec"]["containers"][0]["args"]
    path = EVERYTHING["vocabularies"]["names"]["llama3"]
    assert f"--vocabulary=llama3=/etc/logitd/vocabularies/{path}" in arguments
    dashboard = pytestconfig.rootpath / "deploy/chart/monitoring/dashboard.json"
    assert objects["ConfigMap"]["data"]["logitd.json"] == dashboard.read_text()


def test_empty_lists_of_peers_admit_only_the_load_test(namespace):
    objects = render(namespace, {"networkPolicy": {"clients": [], "scrapers": []}})
    (rule,) = objects["NetworkPolicy"]["spec"]["ingress"]
    (peer,) = rule["from"]
    labels = objects["Job"]["spec"]["template"]["metadata"]["labels"]
    assert peer["podSelector"]["matchLabels"].items() <= labels.items()


def test_by_default_no_rule_admits_the_whole_cluster(namespace):
    rules = render(namespace, {})["NetworkPolicy"]["spec"]["ingress"]
    peers = [peer for rule in rules for peer in rule["from"]]
    assert len(peers) == 4
    assert all(peer.get("namespaceSelector") != {} for peer in peers)


def test_the_sidecar_example_is_valid_and_closed(namespace, pytestconfig):
    example = pytestconfig.rootpath / "deploy/examples/sidecar.yaml"
    objects = validate(namespace, example.read_text())
    policy, pod = objects["NetworkPolicy"]["spec"], objects["Job"]["spec"]["template"]
    assert policy["podSelector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    assert (policy["policyTypes"], policy.get("ingress")) == (["Ingress"], None)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"image": {}}, "image.repository"),
        ({"replicaCount": 3}, "replicaCount"),
        ({"port": 80}, "port"),
        ({"logLevel": "loud"}, "logLevel"),
        ({"tls": {"clientCaSecret": "clients"}, "allowCleartext": True}, "allowCleartext cannot"),
        ({"tokenSecret": "tokens", "allowUnauthenticated": True}, "allowUnauthenticated cannot"),
        ({"vocabularies": {"names": {"a": "b"}}}, "vocabularies.volume"),
        ({"autoscaling": {"enabled": True, "minReplicas": 20}}, "maxReplicas"),
        # These two show that the server's checks are on.
        ({"tolerations": [{"efect": "NoSchedule"}]}, "efect"),
        ({"catalogs": {"volume": {"hostPath": {"path": "/catalogs"}}}}, "PodSecurity"),
    ],
)
def test_bad_values_are_refused_by_name(namespace, values, cause):
    with pytest.raises(namespace.RefusalError, match=cause):
        render(namespace, values)
