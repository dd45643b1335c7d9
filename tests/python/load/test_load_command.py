"""`logitd load`, against the real service."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import ml_dtypes
import numpy as np
import pytest

from harness import PATIENCE_SECONDS, Server
from load_runs import WIDTH, await_progress, finish, good_report, load, start
from logitd.v1.sampler_pb2 import StreamRequest, StreamResponse

CASES = ["chat", "greedy", "plain", "top_k", "top_p", "min_p", "json", "grammar", "regex"]
EVERY_CASE = [f"--mix={case}" for case in CASES]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Server("--listen", f"unix:{tmp_path_factory.mktemp('load')}/socket") as service:
        yield service.address


@contextmanager
def proxy(address, on_request=lambda request: None, on_reply=lambda reply: None):
    """Passes streams on to the service, and lets a test see or change each message."""

    def seen(messages, hook):
        for message in messages:
            hook(message)
            yield message

    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        stream = channel.stream_stream(
            "/logitd.v1.SamplerService/Stream",
            StreamRequest.SerializeToString,
            StreamResponse.FromString,
        )
        handler = grpc.stream_stream_rpc_method_handler(
            lambda requests, _: seen(stream(seen(requests, on_request)), on_reply),
            StreamRequest.FromString,
            StreamResponse.SerializeToString,
        )
        get_info = channel.unary_unary("/logitd.v1.SamplerService/GetInfo")
        informer = grpc.unary_unary_rpc_method_handler(lambda request, _: get_info(request))
        service = grpc.method_handlers_generic_handler(
            "logitd.v1.SamplerService", {"Stream": handler, "GetInfo": informer}
        )
        front = grpc.server(ThreadPoolExecutor(2), [service])
        port = front.add_insecure_port("127.0.0.1:0")
        front.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            front.stop(0).wait()


@pytest.mark.parametrize(
    ("flags", "counter"),
    [
        ({}, "shared_rows"),
        ({"transport": "inline", "format": "f16"}, "inline_rows"),
        ({"transport": "inline", "format": "f32", "top_n": 64}, "sparse_rows"),
    ],
)
def test_every_answer_of_a_mix_is_counted_and_checked(local, flags, counter):
    report = good_report(*EVERY_CASE, target=local, streams=3, sequences=7, length=5, **flags)
    assert report["steps"] == 3 * 25
    assert report["tokens"] == report["checked_tokens"] == report[counter] == 3 * 25 * 4
    assert report["finished_sequences"] > 30
    assert 0 < report["p50_us"] <= report["p90_us"] <= report["p99_us"] <= report["max_us"]


@pytest.mark.parametrize(("form", "size"), [("f32", 4), ("f16", 2), ("bf16", 2)])
def test_bytes_a_token_are_about_the_size_of_a_row(server, form, size):
    report = good_report(target=server.address, format=form, mix="greedy")
    assert size * WIDTH < report["sent_bytes_per_token"] < size * WIDTH + 100


def test_the_table_shows_the_figures(server):
    table = good_report(target=server.address, report_format=None)
    lines = [line.split() for line in table.splitlines()]
    assert ["steps", "25"] in lines
    assert ["checked", "and", "right", "100"] in lines


def test_cases_are_opened_by_weight_with_their_own_settings(server):
    opens = []

    def note(request):
        opens.extend(each.open for each in request.commands if each.open.parameters.max_tokens)

    mix = ["--mix=greedy,prompt=7,weight=9", "--mix=plain,regex=a{1,3}"]
    with proxy(server.address, note) as address:
        good_report(*mix, target=address, length=1, steps=100)
    prompts = [len(opened.prompt) for opened in opens]
    assert prompts == [0 if opened.HasField("constraint") else 7 for opened in opens]
    assert 0.85 < prompts.count(7) / len(prompts) < 0.95


def test_minus_one_turns_off_top_k_and_logprobs(server):
    requests = []
    with proxy(server.address, requests.append) as address:
        good_report(target=address, mix="chat,top_k=-1,logprobs=-1")
    opens = [each.open.parameters for request in requests for each in request.commands]
    settings = {(each.top_k, each.HasField("logprobs")) for each in opens if each.max_tokens}
    assert settings == {(-1, False)}


def test_past_the_limit_a_sample_is_checked(server):
    report = good_report(target=server.address, steps=500, length=5, check=400)
    assert 100 < report["checked_tokens"] <= 400


def change_token(rows):
    rows.tokens[0] ^= 1


def change_logprob(rows):
    rows.logprobs[0] -= 1e-3


def change_alternative(rows):
    rows.top_tokens[4] ^= 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (change_token, "position 9: the service gave token"),
        (change_logprob, "position 9: the service gave logprob"),
        (change_alternative, "position 9: the text, the finish or the alternatives differ"),
    ],
)
def test_one_changed_answer_fails_the_run(server, change, message):
    answers = []

    def tamper(reply):
        answers.extend(reply.rows.tokens)
        if reply.rows.tokens and len(answers) == 10:
            change(reply.rows)

    with proxy(server.address, on_reply=tamper) as address:
        status, report, said = load(target=address, batch=1, length=100_000)
    assert (status, report["wrong_sequences"], report["checked_tokens"]) == (1, 1, 9)
    assert message in said


def test_a_stall_counts_against_every_step_that_was_due_meanwhile(server):
    stalled = threading.Event()

    def stall_once(reply):
        if reply.rows.tokens and not stalled.is_set():
            stalled.set()
            time.sleep(0.5)

    with proxy(server.address, on_reply=stall_once) as address:
        report = good_report(target=address, rate=400, steps=None, duration=0.4)
    assert report["steps"] + report["unsent_steps"] == 40
    assert report["steps"] <= 1
    assert report["p50_us"] >= 250_000


def test_a_fixed_rate_is_never_exceeded(server):
    assert good_report(target=server.address, rate=400, streams=2)["seconds"] >= 0.49


def test_a_signal_ends_the_run_with_a_report(server):
    process = start(target=server.address, rate=400, steps=None, duration=PATIENCE_SECONDS * 2)
    await_progress(process)
    process.send_signal(signal.SIGINT)
    status, report, _ = finish(process)
    assert status == 0
    assert report["checked_tokens"] == report["tokens"] > 0


def test_a_lost_service_fails_the_run():
    with Server() as doomed:
        process = start(target=doomed.address, rate=400, steps=100_000, timeout=3)
        await_progress(process)
        doomed.kill()
    status, report, message = finish(process)
    assert (status, report["lost_streams"]) == (1, 1)
    assert "stream 0: " in message


@pytest.mark.parametrize("end", [Server.stop, Server.kill])
def test_sequences_go_on_unchanged_with_another_target(tmp_path, end):
    spare = f"unix:{tmp_path}/spare"
    with Server() as doomed:
        targets = [f"--target={doomed.address}", f"--target={spare}"]
        flags = {"rate": 400, "steps": 200, "length": 50, "patience": PATIENCE_SECONDS}
        process = start(*targets, *EVERY_CASE, **flags)
        await_progress(process)
        end(doomed)
    with Server("--listen", spare):
        status, report, message = finish(process)
    assert status == 0, message
    assert (report["moves"], report["checked_tokens"]) == (1, 800)


def test_an_absent_service_is_named(tmp_path):
    status, report, message = load(target=f"unix:{tmp_path}/absent")
    assert (status, report) == (1, "")
    assert f"{tmp_path}/absent" in message


@pytest.mark.parametrize("saved", ["float16", "float32", "float64"])
@pytest.mark.parametrize("form", ["f32", "f16", "bf16"])
def test_recorded_rows_are_sent_rounded_to_the_format(server, tmp_path, saved, form):
    random = np.random.default_rng(0)
    rows = (random.normal(size=(2, 2, 300)) * 10.0 ** random.integers(-8, 3, 300)).astype(saved)
    rows[..., 0] = -np.inf
    np.save(tmp_path / "rows.npy", rows)
    sent = []
    with proxy(server.address, lambda request: sent.append(request.logits)) as address:
        good_report(target=address, logits=tmp_path / "rows.npy", width=None, format=form, steps=1)
    wanted = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}[form]
    assert b"".join(sent) == rows.astype(np.float32).astype(wanted).tobytes()


@pytest.mark.parametrize("nucleus", [10, 300])
def test_made_up_rows_have_the_nucleus_that_was_asked_for(server, nucleus):
    sent = []
    with proxy(server.address, lambda request: sent.append(request.logits)) as address:
        good_report(target=address, format="f32", nucleus=nucleus)
    mass = np.exp(-np.sort(-np.frombuffer(b"".join(sent), "float32").reshape(-1, WIDTH))).cumsum(1)
    assert 0.7 < np.median((mass < 0.95 * mass[:, -1:]).sum(1) + 1) / nucleus < 1.3


def test_a_failed_row_fails_the_run(server, tmp_path):
    np.save(tmp_path / "rows.npy", np.array([[0.0] * 300] * 3 + [[np.nan] * 300]))
    status, report, message = load(target=server.address, logits=tmp_path / "rows.npy", width=None)
    assert (status, report["failed_rows"], report["tokens"]) == (1, 25, 75)
    assert "NaN" in message


def test_a_tokenizer_and_a_schema_come_from_files(server, tmp_path):
    (tmp_path / "tokens.tiktoken").write_text("dHJ1ZQ== 0\nZmFsc2U= 1\nbnVsbA== 2\n")
    (tmp_path / "schema.json").write_bytes(b'\xef\xbb\xbf{\r\n"type": "boolean"\r\n}\r\n')
    report = good_report(
        target=server.address,
        vocabulary=f"{tmp_path}/tokens.tiktoken,eos=3,special=3",
        mix=f"plain,schema={tmp_path}/schema.json",
        width=None,
        length=100_000,
        steps=20,
    )
    assert report["finished_sequences"] == report["checked_tokens"] / 2 == 40


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda path: path.write_text("1.0,2.0,3.0,4.0\n"), "expected a .npy file"),
        (lambda path: np.save(path, np.ones((2, 9), "int32")), "little-endian floats"),
        (lambda path: np.save(path, np.ones((2, 9), "float32").T), "in C order"),
        (lambda path: np.save(path, np.ones((0, 9), "float32")), "at least one row"),
        (lambda path: np.save(path, np.float32(1)), "at least one row"),
        (
            lambda path: (np.save(path, np.ones(9)), path.write_bytes(path.read_bytes()[:-1])),
            "9 values of 8 bytes, but 71 bytes follow",
        ),
    ],
)
def test_a_file_that_is_not_rows_is_refused(server, tmp_path, save, message):
    save(tmp_path / "rows.npy")
    status, _, said = load(target=server.address, logits=tmp_path / "rows.npy", width=None)
    assert status == 2
    assert message in said


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"target": None}, "name the service to load"),
        ({"mix": "chatty"}, "expected chat, greedy"),
        ({"mix": "chat,heat=2"}, '"heat": expected temperature, top_p'),
        ({"mix": "chat,top_p"}, '"top_p": expected KEY=VALUE'),
        ({"mix": "chat,top_p=2"}, "top_p"),
        ({"mix": "chat,regex=("}, '--mix "chat,regex=(": '),
        ({"rate": "nan"}, "expected a number from 1 to 100000000"),
        ({"nucleus": WIDTH + 1}, f"at most the width, which is {WIDTH}"),
        ({"sequences": 3}, "at least --batch"),
        ({"logits": "rows.npy"}, "neither goes with --logits"),
        ({"streams": 1024, "batch": 65536}, "the limit is 16 GiB"),
    ],
)
def test_a_bad_plan_is_refused(server, flags, message):
    status, report, said = load(**{"target": server.address} | flags)
    assert (status, report) == (2, "")
    assert message in said
