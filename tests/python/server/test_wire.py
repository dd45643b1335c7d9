"""Messages that the Python client would never send."""

import contextlib

import grpc
import numpy as np
import pytest

from decoding import noise, row
from harness import PATIENCE_SECONDS, Server
from logitd.v1 import sampler_pb2 as pb
from wire import Wire, rows

LOGITS = row(0, 9, 0, 0)


def opening(sequence, size=4, **fields):
    fields = {"vocabulary": {"size": size}, "parameters": {"temperature": 0}, **fields}
    return {"sequence": sequence, "open": fields}


def assert_error(error, code, words):
    assert pb.ErrorCode.Name(error.code) == f"ERROR_CODE_{code}", error
    assert words in error.message


def with_unknown_field(message):
    message.MergeFromString(b"\xf8\x07\x01")  # field 127
    return message


def stream_bytes(address, messages):
    """The replies to a whole stream of raw messages, and how it ended."""
    replies = []
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        method = channel.stream_stream("/logitd.v1.SamplerService/Stream")
        call = method(iter(messages), timeout=PATIENCE_SECONDS)
        with contextlib.suppress(grpc.RpcError):
            replies.extend(pb.StreamResponse.FromString(reply) for reply in call)
        return replies, call.code(), call.details()


@pytest.fixture
def wire(server):
    """A stream on which sequence 1 is open, and must be untouched when the test ends."""
    with Wire(server.address) as stream:
        stream.exchange(commands=[opening(1)])
        yield stream
        assert stream.exchange(**rows(LOGITS, [1], [0])).rows.tokens == [1]


@pytest.mark.parametrize(
    ("change", "size", "code", "words"),
    [
        ({}, 15, "INVALID_ARGUMENT", "logits has 15 bytes"),
        ({}, 17, "INVALID_ARGUMENT", "take 16"),
        ({}, 0, "INVALID_ARGUMENT", "logits has 0 bytes"),
        ({"layout": None}, 16, "INVALID_ARGUMENT", "no format"),
        ({"layout": {"format": 9, "width": 4}}, 16, "UNSUPPORTED", "format is 9"),
        ({"layout": {"format": 1}}, 0, "INVALID_ARGUMENT", "width is 0"),
        ({"layout": {"format": 1, "width": 2**32 - 1}}, 16, "LIMIT_EXCEEDED", "2097152"),
        ({"layout": {"format": 1, "width": 4, "stride": 3}}, 16, "INVALID_ARGUMENT", "stride is 3"),
        ({"positions": []}, 16, "INVALID_ARGUMENT", "positions has 0 entries"),
        ({"assumed_tokens": [1, 2]}, 16, "INVALID_ARGUMENT", "assumed_tokens has 2"),
        ({"uncommitted": [True, True]}, 16, "INVALID_ARGUMENT", "uncommitted has 2"),
        ({"sequences": [], "positions": []}, 16, "INVALID_ARGUMENT", "no sequence is named"),
        ({"sequences": [1] * 65537}, 16, "LIMIT_EXCEEDED", "more than 65536 rows"),
    ],
)
def test_a_bad_step_is_refused_whole_and_its_commands_still_run(wire, change, size, code, words):
    step = rows(LOGITS, [1], [0])["step"] | change
    reply = wire.exchange(id=5, commands=[opening(2)], step=step, logits=bytes(size))
    assert_error(reply.error, code, words)
    assert reply.request_id == 5
    assert not reply.HasField("rows")
    assert reply.commands[0].vocabulary.size == 4


@pytest.mark.parametrize("tail", [0, 2])
def test_rows_lie_a_stride_apart(wire, tail):
    logits = np.full(12, np.nan, np.float32)
    logits[:4], logits[6:10] = [0, 0, 9, 0], [0, 0, 0, 9]
    layout = {"format": pb.FORMAT_F32, "width": 4, "stride": 6}
    reply = wire.exchange(
        commands=[opening(2)],
        step={"layout": layout, "sequences": [2, 2], "positions": [0, 1]},
        logits=logits[: 10 + tail].tobytes(),
    )
    assert reply.rows.tokens == [2, 3]


def test_a_row_for_an_unknown_sequence_fails_alone(wire):
    reply = wire.exchange(commands=[opening(2)], **rows(np.repeat(LOGITS, 2, 0), [7, 2], [0, 0]))
    assert_error(reply.rows.errors[0].error, "UNKNOWN_SEQUENCE", "no sequence 7")
    assert (reply.rows.errors[0].row, reply.rows.rows, reply.rows.tokens) == (0, [1], [1])


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ({"sequence": 1}, "INVALID_ARGUMENT", "no action"),
        (opening(1), "INVALID_ARGUMENT", "open already"),
        ({"sequence": 1, "fork": {"sequence": 1}}, "INVALID_ARGUMENT", "open already"),
        ({"sequence": 9, "close": {}}, "UNKNOWN_SEQUENCE", "no sequence 9"),
        ({"sequence": 1, "append": {"tokens": [0, -1]}}, "INVALID_ARGUMENT", "token -1"),
        (opening(2, vocabulary=None), "INVALID_ARGUMENT", "no vocabulary"),
        (opening(2, vocabulary={"hash": b"abc"}), "INVALID_ARGUMENT", "3 bytes"),
        (opening(2, vocabulary={"hash": bytes(32)}), "UNKNOWN_VOCABULARY", "upload it"),
        (opening(2, vocabulary={"name": "a\nb"}), "UNKNOWN_VOCABULARY", r'"a\nb"'),
        (opening(2, vocabulary={"name": "l3\0other"}), "INVALID_ARGUMENT", "name has a NUL"),
        (opening(2, constraint={"catalog": {"name": "a\0"}}), "INVALID_ARGUMENT", "at byte 1"),
        (opening(2, size=0), "INVALID_ARGUMENT", ""),
        (opening(2, parameters={"max_tokens": 0}), "INVALID_ARGUMENT", "max_tokens is 0"),
        (opening(2, parameters={"bias_tokens": [1]}), "INVALID_ARGUMENT", "bias_values 0"),
        (opening(2, parameters={"logprobs": {"at": 8}}), "UNSUPPORTED", "at is 8"),
        (opening(2, constraint={}), "INVALID_ARGUMENT", "constraint is empty"),
        (opening(2, constraint={"reasoning": {}}), "INVALID_ARGUMENT", "no end"),
        (
            opening(2, parameters=with_unknown_field(pb.Open().parameters)),
            "UNSUPPORTED",
            "Parameters has field 127",
        ),
        (
            {"upload_vocabulary": {"pieces": {"data": b"abc", "sizes": [1, 1]}}},
            "INVALID_ARGUMENT",
            "add up to 2",
        ),
        *(
            (
                {
                    "upload_vocabulary": {
                        "pieces": {"data": b"a", "sizes": [1, 0], "padding": [bad]}
                    }
                },
                "INVALID_ARGUMENT",
                f"padding has id {bad}",
            )
            for bad in (-1, 0, 2)
        ),
        (
            {"upload_vocabulary": {"size": 4, "config_files": {}}},
            "INVALID_ARGUMENT",
            "config_files",
        ),
    ],
)
def test_a_bad_command_fails_alone(wire, command, code, words):
    reply = wire.exchange(commands=[command, opening(3)])
    bad, good = sorted(reply.commands, key=lambda result: result.index)
    assert_error(bad.error, code, words)
    assert not good.HasField("error")


def test_a_refused_open_holds_its_number_and_its_error_until_closed(wire):
    bad = opening(2, parameters={"temperature": -1})
    reply = wire.exchange(commands=[bad], **rows(LOGITS, [2], [0]))
    assert_error(reply.rows.errors[0].error, "INVALID_ARGUMENT", "temperature")
    reply = wire.exchange(
        commands=[{"sequence": 2, "close": {}}, opening(2)], **rows(LOGITS, [2], [0])
    )
    assert reply.rows.tokens == [1]


@pytest.mark.parametrize("count", [65537, 500_000])
def test_too_many_commands_are_refused_and_none_runs(wire, count):
    reply = wire.exchange(id=3, commands=[pb.Command(sequence=1, close={})] * count)
    assert_error(reply.error, "LIMIT_EXCEEDED", "more than 65536 commands")
    assert (reply.request_id, len(reply.commands)) == (3, 0)


def test_an_unknown_field_of_a_request_is_refused(server):
    request = with_unknown_field(pb.StreamRequest(id=4, commands=[opening(1)]))
    (reply,), code, _ = stream_bytes(server.address, [request.SerializeToString()])
    assert_error(reply.error, "UNSUPPORTED", "StreamRequest has field 127")
    assert (len(reply.commands), code) == (0, grpc.StatusCode.OK)


def test_after_a_half_close_everything_is_answered(server):
    requests = [pb.StreamRequest(commands=[opening(1)]), pb.StreamRequest()]
    requests += [pb.StreamRequest(id=i, **rows(LOGITS, [1], [i])) for i in range(3000)]
    replies, code, _ = stream_bytes(server.address, [each.SerializeToString() for each in requests])
    assert [reply.request_id for reply in replies if reply.rows.tokens] == list(range(3000))
    assert (sum(reply.done for reply in replies), code) == (3002, grpc.StatusCode.OK)


def test_bytes_that_are_no_request_end_the_stream_after_earlier_answers(server):
    first = pb.StreamRequest(commands=[opening(1)], **rows(LOGITS, [1], [0]))
    replies, code, details = stream_bytes(server.address, [first.SerializeToString(), b"\x12\x7f"])
    assert replies[-1].rows.tokens == [1]
    assert code == grpc.StatusCode.INVALID_ARGUMENT
    assert "not a valid logitd.v1.StreamRequest" in details


def test_a_message_that_swells_as_it_unpacks_is_refused(server):
    request = pb.StreamRequest(commands=[opening(1)])
    request.commands[0].open.parameters.MergeFromString(b"\x62\x00" * 3_000_000)
    _, code, details = stream_bytes(server.address, [request.SerializeToString()])
    assert code == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert "unpacks to over" in details


def test_a_message_over_the_limit_ends_its_stream_alone():
    with Server("--max-message-size", "64KiB") as small, Wire(small.address) as bystander:
        bystander.exchange(commands=[opening(1)])
        large = pb.StreamRequest(logits=bytes(65536)).SerializeToString()
        for _ in range(20):
            _, code, details = stream_bytes(small.address, [large])
            assert code == grpc.StatusCode.RESOURCE_EXHAUSTED
            assert "65536" in details
        assert bystander.exchange(**rows(LOGITS, [1], [0])).rows.tokens == [1]


def test_a_large_answer_is_cut_into_replies_that_any_client_takes(server):
    count, width = 600, 2000
    commands = [opening(i, width, parameters={"logprobs": {"top": 1024}}) for i in range(count)]
    with Wire(server.address) as wire:
        reply = wire.exchange(
            commands=commands, **rows(noise(count, width), range(count), [0] * count)
        )
    assert reply.ByteSize() > 4 << 20
    assert sorted(reply.rows.rows) == list(range(count))
    assert len(reply.rows.top_tokens) == count * 1024


def test_a_stream_that_does_not_read_holds_up_no_other_and_loses_nothing(server, wire):
    count = 400  # masks of 256 kB
    with Wire(server.address) as stalled:
        stalled.send(commands=[opening(1, 2**21)] + [{"sequence": 1, "get_mask": {}}] * count)
        answered = len(stalled.receive().commands)
        for _ in range(200):
            assert wire.exchange(commands=[{"sequence": 1, "get_mask": {}}]).commands[0].mask
        while answered < count + 1:
            answered += len(stalled.receive().commands)
    assert answered == count + 1
