"""A worker that follows the chart's notes can connect, and one without credentials cannot.

It stands in for a node: this machine's build runs with the arguments and Secrets of the chart's
pods. So only `scripts/cluster-test validate` runs it, in its own network.
"""

import re
import textwrap

import pytest

import logitd
from commands import run
from harness import PROGRAM, Server

# The address that scripts/lib/cluster/run gives that network. Clients take it for another host's.
NODE = "10.200.0.1"


def mount(namespace, secret, folder):
    folder.mkdir(parents=True)
    for key, text in namespace.secret(secret).items():
        (folder / key).write_text(text)


def arguments_of(namespace, workload, root):
    """Those of its one container, whose volumes are laid out under `root`."""
    pod = workload["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    secrets = {each["name"]: each["secret"]["secretName"] for each in pod.get("volumes", [])}
    for each in container.get("volumeMounts", []):
        mount(namespace, secrets[each["name"]], root / each["mountPath"].lstrip("/"))
    return [argument.replace("=/etc/", f"={root}/etc/") for argument in container["args"]]


@pytest.mark.parametrize("cleartext", [False, True], ids=["tls", "cleartext"])
@pytest.mark.parametrize("anyone", [False, True], ids=["token", "anyone"])
def test_a_worker_and_the_load_test_connect(namespace, tmp_path, monkeypatch, cleartext, anyone):
    release = f"logitd-{cleartext:d}{anyone:d}"
    values = {"allowCleartext": cleartext, "allowUnauthenticated": anyone}
    values["loadTest"] = {"args": ["--steps=5", "--warmup=0", "--width=100"]}
    notes = namespace.chart("install", values, release=release)
    if volume := re.search(r"secretName: ([\w-]+).*mountPath: /([\w/]+)", notes, re.DOTALL):
        mount(namespace, volume[1], tmp_path / volume[2])
    call = textwrap.dedent(re.search(r"^  logitd.Client\(.*?^  \)", notes, re.M | re.S)[0])
    target = re.search(r"the address (\S+)", notes)[1]
    job = namespace.chart(
        "template", values, "--show-only=templates/tests/load.yaml", release=release
    )
    namespace.kubectl("create", "-f-", text=job)
    load = arguments_of(namespace, namespace.get("job", f"{release}-load"), tmp_path / "load")
    serve = arguments_of(namespace, namespace.get("deployment", release), tmp_path / "replica")
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (NODE, 0))])
    with Server(*serve[1:]):
        with eval(call.replace('"/etc/', f'"{tmp_path}/etc/'), {"logitd": logitd}) as client:
            assert client.open(logitd.Vocabulary.of_size(3)).wait().size == 3
        host = target.partition(":")[0]
        load = [argument.replace(host, NODE) for argument in load]
        naming = [] if cleartext else [f"--tls-server-name={host}"]
        assert "tokens" in run(PROGRAM, *load, *naming)
        if not anyone:
            tls = None if cleartext else logitd.Tls(ca=tmp_path / volume[2] / "ca.crt")
            with pytest.raises(logitd.Error, match="Bearer TOKEN"):
                logitd.Client(target, tls=tls)
