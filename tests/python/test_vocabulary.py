"""Each way to name a vocabulary, and the bytes that its tokens then have."""

import base64
import json

import pytest

from decoding import draw, noise, refused, row
from harness import Server
from logitd import Choice, Vocabulary

ADDED = [{"id": 0, "content": "</s>", "special": True}]
BYTE_LEVEL = {
    "added_tokens": ADDED,
    "decoder": {"type": "ByteLevel"},
    "model": {"type": "BPE", "vocab": {"</s>": 0, "Ġthe": 1, "ð": 2}, "merges": []},
}
METASPACE = {
    "added_tokens": ADDED,
    "decoder": {
        "type": "Sequence",
        "decoders": [
            {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
            {"type": "ByteFallback"},
            {"type": "Fuse"},
            {"type": "Strip", "content": " ", "start": 1, "stop": 0},
        ],
    },
    "model": {"type": "BPE", "byte_fallback": True, "vocab": {"</s>": 0, "▁the": 1, "<0xF0>": 2}},
}
MARKS_SPACES = {"type": "Metaspace", "replacement": "▁"}
PIECES = [b"</s>", b" the", b"\xf0"]


def write(folder, files, encoding="utf-8", newline="\n"):
    for name, contents in files.items():
        text = json.dumps(contents, indent=1, ensure_ascii=False)
        (folder / name).write_text(text, encoding, newline=newline)
    return folder


def describe(client, vocabulary):
    with client.open(vocabulary) as sequence:
        return sequence.wait()


@pytest.fixture
def model_folder(tmp_path):
    files = {
        "tokenizer.json": BYTE_LEVEL,
        "generation_config.json": {"eos_token_id": [0]},
        "config.json": {"vocab_size": 8},
    }
    return write(tmp_path, files)


@pytest.mark.parametrize("tokenizer", [BYTE_LEVEL, METASPACE], ids=["byte-level", "metaspace"])
@pytest.mark.parametrize("point", ["raw", "adjusted", "final"])
def test_a_word_keeps_its_leading_space_drawn_or_listed(client, tmp_path, tokenizer, point):
    vocabulary = Vocabulary.from_file(write(tmp_path, {"t.json": tokenizer}) / "t.json")
    result = draw(client, row(0, 50, 1), vocabulary, logprobs=3, logprobs_at=point)
    assert (result.piece, result.text) == (b" the", " the")
    assert [each.piece for each in result.top] == [b" the", b"\xf0", b"</s>"]


@pytest.mark.parametrize("tokenizer", [BYTE_LEVEL, METASPACE], ids=["byte-level", "metaspace"])
@pytest.mark.parametrize(
    "saved", [("utf-8", "\n"), ("utf-8-sig", "\r\n")], ids=["clean", "windows"]
)
def test_the_hash_is_of_the_content_and_not_of_the_file(client, tmp_path, tokenizer, saved):
    files = {"tokenizer.json": tokenizer, "tokenizer_config.json": {"eos_token": "</s>"}}
    from_file = Vocabulary.from_file(write(tmp_path, files, *saved))
    first_space = "dropped" if tokenizer is METASPACE else "kept"
    from_pieces = Vocabulary.from_pieces(PIECES, eos=0, first_space=first_space)
    assert describe(client, from_file) == describe(client, from_pieces)


@pytest.mark.parametrize(
    ("parts", "first_space"),
    [
        ({"model": BYTE_LEVEL["model"] | {"byte_level": True}}, "kept"),
        (
            {"model": BYTE_LEVEL["model"] | {"byte_level": True}, "decoder": {"type": "Fuse"}},
            "kept",
        ),
        ({"piece_normalizer": MARKS_SPACES | {"prepend": "first"}}, "dropped"),
        ({"piece_normalizer": MARKS_SPACES | {"prepend": "never"}}, "kept"),
    ],
)
def test_a_file_of_format_2_needs_no_decoder(client, tmp_path, parts, first_space):
    tokenizer = METASPACE | {"version": "2.0", "decoder": None} | parts
    from_file = Vocabulary.from_file(write(tmp_path, {"tokenizer.json": tokenizer}), eos=0)
    from_pieces = Vocabulary.from_pieces(PIECES, eos=0, first_space=first_space)
    assert describe(client, from_file) == describe(client, from_pieces)


def test_a_compiled_tokenizer_is_read_as_it_is_pickled(client):
    class CompiledTokenizer:
        """As in tokenizers 1.0, which transformers does not take yet."""

        def __reduce__(self):
            return type(self), (json.dumps(BYTE_LEVEL).encode(),)

    compiled = Vocabulary.from_tokenizer(CompiledTokenizer(), eos=0)
    assert describe(client, compiled) == describe(client, Vocabulary.from_pieces(PIECES, eos=0))


def test_a_tiktoken_file_takes_its_special_tokens_from_the_keywords(client, tmp_path):
    path = tmp_path / "small.tiktoken"
    path.write_bytes(b"%b 0\n%b 1\n" % tuple(map(base64.b64encode, PIECES[1:])))
    vocabulary = Vocabulary.from_file(path, eos=[3], special=range(2, 4), size=6)
    info = describe(client, vocabulary)
    assert (info.size, info.eos) == (6, (3,))
    assert draw(client, row(1, 0, 0, 0, 9, 9), vocabulary, temperature=0).text == " the"


def test_an_upload_reads_a_folder_as_the_service_does(model_folder):
    with Server("--vocabulary", f"small={model_folder}") as own, own.client() as client:
        loaded = client.info().vocabularies["small"]
        assert (loaded.size, loaded.eos) == (8, (0,))
        assert describe(client, Vocabulary.named("small")) == loaded
        assert describe(client, Vocabulary.from_file(model_folder)) == loaded
        assert describe(client, Vocabulary.from_file(model_folder / "tokenizer.json")) == loaded


def test_keywords_override_the_folder(client, model_folder):
    info = describe(client, Vocabulary.from_file(model_folder, eos=2, size=5))
    assert (info.size, info.eos) == (5, (2,))


def test_a_bare_vocabulary_has_no_text_and_may_have_an_end_token(client):
    result = draw(client, row(0, 0, 9), Vocabulary.of_size(3, eos=2), temperature=0)
    assert (result.token, result.piece, result.finish) == (2, b"", "stop")
    with refused("INVALID_ARGUMENT", "text"):
        client.open(Vocabulary.of_size(3), constraint=Choice(["a"]))


def test_a_vocabulary_is_uploaded_only_where_it_is_not_found(client):
    vocabulary = Vocabulary.from_pieces([b"%d" % number for number in range(20_000)])
    known = describe(client, vocabulary)
    with Server() as fresh, fresh.client() as first:
        assert describe(first, vocabulary) == known
    with Server("--max-message-size", 65_536) as small, small.client() as second:
        with refused("LIMIT_EXCEEDED", "max-message-size"):
            second.open(vocabulary)
        assert draw(second, row(0, 1), temperature=0).token == 1


def test_a_service_that_has_the_vocabulary_needs_no_upload(client, model_folder):
    write(model_folder, {"config.json": {"vocab_size": 8, "ballast": "x" * 100_000}})
    vocabulary = Vocabulary.from_file(model_folder)
    known = describe(client, vocabulary)
    options = ["--vocabulary", f"small={model_folder}", "--max-message-size", 65_536]
    with Server(*options) as small, small.client() as other:
        assert describe(other, vocabulary) == known


def test_sequences_opened_without_waiting_share_one_upload(client):
    vocabulary = Vocabulary.from_pieces(["only", "here"])
    sequences = [client.open(vocabulary, temperature=0, wait=False) for _ in range(3)]
    sequences.pop().close()
    assert [each.text for each in client.step(sequences, row(0, 1).repeat(2, 0))] == ["here"] * 2


def test_a_refused_upload_is_the_error_of_the_first_step(client):
    sequence = client.open(Vocabulary.from_pieces(["a"], eos=[1], size=1), wait=False)
    (result,) = client.step([sequence], noise(1, 1))
    assert "token 1" in result.error.message


def test_an_unknown_name_is_refused(client):
    with refused("UNKNOWN_VOCABULARY", "nowhere"):
        client.open(Vocabulary.named("nowhere"))


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(b"", "empty"), (b'{"model": {"vocab": {"a": 0,', "line 1"), (b'{"a": 1}', "model.vocab")],
)
def test_a_broken_file_is_refused_and_the_stream_goes_on(client, tmp_path, contents, cause):
    (tmp_path / "tokenizer.json").write_bytes(contents)
    with refused("INVALID_ARGUMENT", cause):
        client.open(Vocabulary.from_file(tmp_path))
    assert draw(client, row(0, 1), temperature=0).token == 1


def test_a_path_without_a_tokenizer_is_named(tmp_path):
    with refused("INVALID_ARGUMENT", r"No such file.*absent\.json"):
        Vocabulary.from_file(tmp_path / "absent.json")
    with refused("INVALID_ARGUMENT", r"has no tokenizer\.json"):
        Vocabulary.from_file(tmp_path)
