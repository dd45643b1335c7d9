import json


def test_rows_reach_the_sidecar_through_shared_memory(namespace, pytestconfig):
    example = (pytestconfig.rootpath / "deploy/examples/sidecar.yaml").read_text()
    namespace.kubectl("apply", "-f-", text=example.replace("logitd:0.1.0", namespace.image))
    succeeded = namespace.job_succeeds("logitd-sidecar")
    log = namespace.kubectl("logs", "job/logitd-sidecar", "--container=worker")
    assert succeeded, log
    report = json.loads(log[log.index("{") : log.rindex("}") + 1])
    print(f"\n{report['checked_tokens']} tokens checked, {report['shared_rows']} shared rows")
    assert report["shared_rows"] > 0
    assert report["inline_rows"] == 0
    assert report["checked_tokens"] > 0
