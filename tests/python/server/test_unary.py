"""The calls that grpcurl, probes and simple callers use."""

import re

import grpc
import numpy as np
import pytest
from google.protobuf import descriptor_pool, json_format
from grpc_health.v1 import health_pb2
from grpc_reflection.v1alpha import reflection_pb2
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

import logitd
from decoding import draw, noise
from harness import PATIENCE_SECONDS, ROOT
from logitd.v1 import sampler_pb2 as pb


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as opened:
        yield opened


def call(channel, name, **fields):
    request = getattr(pb, f"{name}Request")(**fields).SerializeToString()
    reply = channel.unary_unary(f"/logitd.v1.SamplerService/{name}")(request, PATIENCE_SECONDS)
    return getattr(pb, f"{name}Response").FromString(reply)


def sample(channel, sequences, logits):
    layout = {"format": pb.FORMAT_F32, "width": logits.shape[1]}
    return call(channel, "Sample", sequences=sequences, layout=layout, logits=logits.tobytes()).rows


def assert_fails(code, words, function, *arguments, **options):
    with pytest.raises(grpc.RpcError) as caught:
        function(*arguments, **options)
    assert caught.value.code().name == code
    assert words in caught.value.details()


def test_sample_gives_the_tokens_of_a_stream_in_order(channel, client):
    logits = noise(300, 50)
    sequences = [{"vocabulary": {"size": 50}, "parameters": {"seed": i}} for i in range(300)]
    rows = sample(channel, sequences, logits)
    assert rows.rows == list(range(300))
    assert rows.tokens == [draw(client, logits[i : i + 1], seed=i).token for i in range(300)]


def test_the_manuals_request_for_grpcurl_is_answered(channel):
    page = (ROOT / "docs/reference/protocol.md").read_text()
    text, method = re.search(r"^grpcurl .*?'(.*?)' \S+ (\S+)", page, re.M | re.S).groups()
    request = json_format.Parse(text, pb.SampleRequest())
    assert np.frombuffer(request.logits, "<f4").tolist() == [1, 3, 2]
    reply = channel.unary_unary(f"/{method}")(request.SerializeToString(), PATIENCE_SECONDS)
    assert pb.SampleResponse.FromString(reply).rows.top_tokens == [1, 2]


def test_sample_continues_from_the_output_it_is_given(channel, client):
    logits = noise(1, 500)
    sequence = client.open(logitd.Vocabulary.of_size(500), seed=3, frequency_penalty=2)
    results = [client.step([sequence], logits)[0].token for _ in range(4)]
    whole = {
        "vocabulary": {"size": 500},
        "parameters": {"seed": 3, "frequency_penalty": 2},
        "output": results[:3],
    }
    assert sample(channel, [whole], logits).tokens == results[3:]


def test_a_bad_sequence_fails_its_row_and_a_bad_layout_the_call(channel):
    good = {"vocabulary": {"size": 4}}
    rows = sample(channel, [good | {"prompt": [4]}, good], noise(2, 4))
    assert (rows.errors[0].row, rows.rows) == (0, [1])
    assert "prompt has token 4" in rows.errors[0].error.message
    assert_fails("INVALID_ARGUMENT", "logits has 32 bytes", sample, channel, [good], noise(2, 4))


def test_a_sample_of_no_rows_has_no_results(channel):
    assert call(channel, "Sample").rows == pb.RowResults()


def test_a_sample_may_list_only_so_many_alternatives(channel):
    sequences = [{"vocabulary": {"size": 1}, "parameters": {"logprobs": {"top": 1024}}}] * 1025
    assert_fails("RESOURCE_EXHAUSTED", "1048576", sample, channel, sequences, noise(1025, 1))


def test_an_uploaded_vocabulary_serves_later_samples(channel):
    upload = {"pieces": {"data": b"</s>yesno", "sizes": [4, 3, 2]}, "end_tokens": [0]}
    info = call(channel, "UploadVocabulary", vocabulary=upload).vocabulary
    assert (info.size, info.end_tokens) == (3, [0])
    sequence = {"vocabulary": {"hash": info.hash}, "constraint": {"choice": {"strings": [b"no"]}}}
    assert sample(channel, [sequence], np.zeros((1, 3), np.float32)).texts == b"no"


@pytest.mark.parametrize(
    ("upload", "words"), [(None, "no vocabulary"), ({"file": b'{"model": '}, "line 1")]
)
def test_a_refused_upload_fails_the_call(channel, upload, words):
    assert_fails("INVALID_ARGUMENT", words, call, channel, "UploadVocabulary", vocabulary=upload)


def test_get_info_reports_the_settings_and_limits(channel):
    info = call(channel, "GetInfo")
    assert (info.threads, info.limits.message_size, info.limits.width) == (2, 256 << 20, 1 << 21)
    assert info.simd in {"scalar", "avx2", "avx512", "neon"}


def test_an_unknown_method_is_named(channel):
    assert_fails("UNIMPLEMENTED", '"/no.Such/Thing"', channel.unary_unary("/no.Such/Thing"), b"")


def test_a_unary_call_without_a_request_is_refused(channel):
    method = channel.stream_unary("/logitd.v1.SamplerService/Sample")
    assert_fails("INVALID_ARGUMENT", "no whole request", method, iter([]))


def test_a_compressed_request_is_refused(channel):
    method = channel.unary_unary("/logitd.v1.SamplerService/Sample")
    request = pb.SampleRequest(logits=bytes(10_000)).SerializeToString()
    assert_fails("UNIMPLEMENTED", "gzip", method, request, compression=grpc.Compression.Gzip)


def test_health_knows_the_whole_server_and_the_sampler(channel):
    check = channel.unary_unary(
        "/grpc.health.v1.Health/Check",
        health_pb2.HealthCheckRequest.SerializeToString,
        health_pb2.HealthCheckResponse.FromString,
    )
    for service in ["", "logitd.v1.SamplerService"]:
        reply = check(health_pb2.HealthCheckRequest(service=service))
        assert reply.status == health_pb2.HealthCheckResponse.SERVING
    assert_fails("NOT_FOUND", "no such service", check, health_pb2.HealthCheckRequest(service="x"))


def test_a_string_is_never_cut_at_a_nul(channel):
    rows = sample(channel, [{"vocabulary": {"name": "\0l3"}}], np.zeros((1, 3), np.float32))
    assert "VocabularyReference.name has a NUL" in rows.errors[0].error.message
    check = channel.unary_unary("/grpc.health.v1.Health/Check")
    for request in (b"\x0a\x02\0x", b"\x0a\x02\xc3x"):
        assert_fails("INVALID_ARGUMENT", "service has a NUL or invalid UTF-8", check, request)
    with pytest.raises(grpc.RpcError, match="file_containing_symbol has a NUL"):
        ProtoReflectionDescriptorDatabase(channel).FindFileContainingSymbol("logitd.v1.Step\0x")


def test_reflection_describes_every_service_that_it_lists(channel):
    database = ProtoReflectionDescriptorDatabase(channel)
    pool = descriptor_pool.DescriptorPool(database)
    services = {name: pool.FindServiceByName(name) for name in database.get_services()}
    assert "grpc.health.v1.Health" in services
    request = services["logitd.v1.SamplerService"].methods_by_name["Stream"].input_type
    assert request.fields_by_name["logits"].number == 15
    with pytest.raises(KeyError):
        pool.FindMessageTypeByName("logitd.v1.Nothing")


def test_both_versions_of_reflection_answer_alike(channel):
    request = reflection_pb2.ServerReflectionRequest(file_containing_symbol="logitd.v1.Parameters")
    replies = [
        list(
            channel.stream_stream(f"/grpc.reflection.{name}.ServerReflection/ServerReflectionInfo")(
                iter([request.SerializeToString()])
            )
        )
        for name in ["v1", "v1alpha"]
    ]
    assert replies[0] == replies[1]
    assert b"How a sequence is sampled" in replies[0][0]
