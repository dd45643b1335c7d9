"""The dashboard, the alerts and the manual, against a real Prometheus that scrapes the service."""

import http.client
import json
import re
import subprocess
import urllib.parse
from pathlib import Path

import pytest

from harness import PATIENCE_SECONDS, PROGRAM, ROOT, MonitoredServer, clean_environment, eventually

ALERTS = ROOT / "deploy/chart/monitoring/alerts.yaml"
RULE_TESTS = Path(__file__).with_name("alerts_test.yaml")
DASHBOARD = json.loads(ALERTS.with_name("dashboard.json").read_text())
MANUAL = (ROOT / "docs/guides/operations.md").read_text()
VARIABLES = {"$namespace": ".*", "$job": "sampler", "$__rate_interval": "5m"}
# After these are taken out of a query, the words that are left name series.
NOT_SERIES = (
    r"\{.*?\}|\[.*?\]|\b(by|without|on|ignoring) \(.*?\)|\w+\(|\b(and|unless|sum|count|group)\b"
)


class Prometheus:
    def __init__(self, address):
        self.address = address

    def ask(self, path, **parameters):
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE_SECONDS)
        try:
            connection.request("GET", f"/api/v1/{path}?{urllib.parse.urlencode(parameters)}")
            answer = json.load(connection.getresponse())
        finally:
            connection.close()
        assert answer["status"] == "success", (parameters, answer)
        return answer["data"]

    def query(self, expression):
        for variable, value in VARIABLES.items():
            expression = expression.replace(variable, value)
        return self.ask("query", query=expression)["result"]

    def alerts(self):
        return [rule for group in self.ask("rules")["groups"] for rule in group["rules"]]


def await_address(log):
    eventually(lambda: "ready to receive web requests" in log.read_text())
    return re.search(r'msg="Listening on" address=(\S+)', log.read_text())[1]


@pytest.fixture(scope="module")
def service():
    with MonitoredServer("--threads", 1) as started:
        yield started


@pytest.fixture(scope="module")
def prometheus(service, tmp_path_factory):
    """One that has seen the service before and after some load."""
    folder = tmp_path_factory.mktemp("prometheus")
    targets = [{"targets": [service.metrics_address], "labels": {"namespace": "serving"}}]
    settings = {
        "global": {"scrape_interval": "1s"},
        "rule_files": [str(ALERTS)],
        "scrape_configs": [{"job_name": "sampler", "static_configs": targets}],
    }
    (folder / "settings").write_text(json.dumps(settings))
    command = ["prometheus", f"--config.file={folder}/settings", f"--storage.tsdb.path={folder}"]
    command += ["--web.listen-address=127.0.0.1:0"]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log) as process:
        try:
            started = Prometheus(await_address(folder / "log"))
            eventually(lambda: started.query("logitd_ready"))
            load = [PROGRAM, "load", "--target", service.address, "--steps=20", "--warmup=0"]
            load += ["--width=1000", "--top-n=16", "--mix=json", "--mix=plain"]
            subprocess.run(load, check=True, capture_output=True, env=clean_environment())
            tokens = service.metrics()["logitd_tokens_total"]
            eventually(lambda: started.query(f"logitd_tokens_total == {tokens}"))
            yield started
        finally:
            process.terminate()


def assert_every_series_exists(prometheus, expression):
    """Also each value that a label is matched against, since a wrong one just selects nothing."""
    names = re.findall(r"\b[a-z_]\w*", re.sub(NOT_SERIES, " ", expression))
    assert names
    for name in names:
        assert prometheus.query(name), name
    for name, matchers in re.findall(r"(\w+)\{(.*?)\}", expression):
        for label, values in re.findall(r'(\w+)[=!~]+"(.*?)"', matchers):
            for value in values.split("|"):
                assert prometheus.query(f'{name}{{{label}=~"{value}"}}'), (name, value)


@pytest.mark.parametrize("panel", DASHBOARD["panels"], ids=lambda panel: panel["title"])
def test_each_panel_has_data(prometheus, panel):
    for target in panel["targets"]:
        assert_every_series_exists(prometheus, target["expr"])
        # Faults are drawn only where there are some.
        series = prometheus.query(target["expr"].removesuffix(" > 0"))
        assert any(each["value"][1] != "NaN" for each in series)
        assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= series[0]["metric"].keys()


def test_the_dashboards_variables_have_values(prometheus):
    for variable in DASHBOARD["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert label in prometheus.query(selector)[0]["metric"]


def test_alerts_name_real_series_and_are_quiet(prometheus):
    assert prometheus.alerts()
    for alert in prometheus.alerts():
        assert_every_series_exists(prometheus, alert["query"])
        prometheus.query(alert["query"])
        assert alert["state"] != "firing"


def test_alerts_fire_when_they_should(prometheus):
    subprocess.run(["promtool", "test", "rules", RULE_TESTS], check=True)
    tested = set(re.findall(r'alertname="(\w+)"', RULE_TESTS.read_text()))
    assert tested == {alert["name"] for alert in prometheus.alerts()}


def test_promtool_accepts_the_metrics(service):
    page = service.get("/metrics")[1]
    subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True)


def test_the_manual_lists_each_series_and_error(prometheus):
    assert (
        set(re.findall(r"`((?:logitd|process)_\w+)", MANUAL)) == prometheus.ask("metadata").keys()
    )
    for code in prometheus.ask("label/code/values"):
        assert f"`{code.upper()}`" in MANUAL


def test_each_alert_says_what_to_do(prometheus):
    assert {"description" in alert["annotations"] for alert in prometheus.alerts()} == {True}
