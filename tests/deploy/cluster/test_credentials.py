"""The chart makes a certificate and a token once, and leaves them to the operator after that."""

import json

import pytest

# No replica has to run for these.
VALUES = {"replicas": 0}


def edit(namespace, name, **texts):
    namespace.kubectl("patch", "secret", name, f"--patch={json.dumps({'stringData': texts})}")


def test_they_outlast_an_upgrade_and_differ_between_releases(namespace):
    for release in ("one", "two"):
        namespace.chart("install", VALUES, release=release)
    names = ["one-logitd-client", "one-logitd-server"]
    client, server = before = [namespace.secret(name) for name in names]
    assert client.keys() == {"ca.crt", "token"}
    assert client["ca.crt"] == server["ca.crt"]
    assert set(client.values()).isdisjoint(namespace.secret("two-logitd-client").values())
    namespace.chart("upgrade", VALUES | {"logLevel": "debug"}, release="one")
    assert [namespace.secret(name) for name in names] == before


@pytest.mark.parametrize(("release", "token"), [("rotated", "a" * 32), ("emptied", "")])
def test_neither_an_upgrade_nor_a_rollback_brings_back_a_token(namespace, release, token):
    namespace.chart("install", VALUES, release=release)
    edit(namespace, f"{release}-logitd-client", token=token)
    namespace.chart("upgrade", VALUES, release=release)
    namespace.helm("rollback", release, "1")
    assert namespace.secret(f"{release}-logitd-client")["token"] == token


def test_a_deleted_certificate_is_made_anew_and_the_token_stays(namespace):
    namespace.chart("install", VALUES, release="renewed")
    before = namespace.secret("renewed-logitd-client")
    namespace.kubectl("delete", "secret", "renewed-logitd-server")
    namespace.chart("upgrade", VALUES, release="renewed")
    after = namespace.secret("renewed-logitd-client")
    assert after["token"] == before["token"]
    assert (
        before["ca.crt"] != after["ca.crt"] == namespace.secret("renewed-logitd-server")["ca.crt"]
    )


def test_an_open_release_is_closed_by_an_upgrade_to_the_defaults(namespace):
    opened = VALUES | {"allowCleartext": True, "allowUnauthenticated": True}
    namespace.chart("install", opened, release="open")
    assert "open-logitd" not in namespace.kubectl("get", "secrets", "--output=name")
    namespace.chart("upgrade", VALUES, release="open")
    assert namespace.secret("open-logitd-client").keys() == {"ca.crt", "token"}


@pytest.mark.parametrize("role", ["client", "server"])
def test_a_secret_that_only_shares_a_name_is_left_alone(namespace, role):
    name = f"my-{role}-logitd-{role}"
    namespace.kubectl("create", "secret", "generic", name, "--from-literal=key=mine")
    with pytest.raises(namespace.RefusalError, match=f"{name} was not made by this chart"):
        namespace.chart("install", VALUES, release=f"my-{role}")
    assert namespace.secret(name) == {"key": "mine"}
