"""The installed llama.cpp sampler, on GGUF files. tests/llama has the sampler's own rules."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import jsonschema
import pytest
import transformers
from gguf import TokenType

import logitd
from gguf_files import write_model, write_vocabulary
from harness import PROGRAM, ROOT

LLAMA = os.environ.get("LOGITD_LLAMA_PREFIX")
pytestmark = pytest.mark.skipif(not LLAMA, reason="LOGITD_LLAMA_PREFIX names no llama.cpp")

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EXAMPLES = ROOT / "clients/llama/examples"
MANUAL = (ROOT / "docs/guides/llama-cpp.md").read_text()
PERSON = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "pattern": "^Zo[ëé] [A-Z][a-z]{2,8}$"},
        "born": {"type": "integer", "minimum": 1900, "maximum": 1999},
        "mood": {"enum": ["😀", "😴"]},
        "pets": {"type": "array", "items": {"enum": ["cat", "dog"]}, "minItems": 1, "maxItems": 2},
    },
    "required": ["name", "born", "mood", "pets"],
    "additionalProperties": False,
}


def run(*command, **variables):
    # llama.cpp's four threads spin, and so crawl where there are fewer free cores.
    variables |= {"OMP_THREAD_LIMIT": "1", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(MODEL)


@pytest.fixture(scope="module")
def model_file(tokenizer, tmp_path_factory):
    network = transformers.AutoModelForCausalLM.from_pretrained(MODEL)
    path = write_model(tmp_path_factory.mktemp("gguf") / "model.gguf", network, tokenizer)
    yield path
    path.unlink()


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", PROGRAM.parent, "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def example(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    run("cmake", "-S", EXAMPLES, "-B", folder, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix};{LLAMA}")
    run("cmake", "--build", folder)
    return folder / "json"


@pytest.fixture(scope="module")
def tokens_of(prefix, tmp_path_factory):
    """Lists a file's kinds and pieces, with a program that is built by pkg-config's flags."""
    found = [next(Path(root).glob("lib*/**/pkgconfig")) for root in (prefix, LLAMA)]
    only_these = {"PKG_CONFIG_LIBDIR": ":".join(map(str, found))}
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "logitd-llama", **only_these))
    flags += [f"-Wl,-rpath,{folder.parent}" for folder in found]
    program = tmp_path_factory.mktemp("pieces") / "pieces"
    run("cc", Path(__file__).with_name("llama_pieces.c"), *flags, "-o", program)

    def describe(path, *regex):
        lines = (line.partition(" ") for line in run(program, path, *regex).splitlines())
        return [(kind, bytes.fromhex(piece)) for kind, _, piece in lines]

    return describe


def test_the_example_prints_what_the_manual_shows(example, model_file):
    command, shown = re.search(
        r"^example/json \S+ (.*?)\n# (.*?)\n```", MANUAL, re.M | re.S
    ).groups()
    question, schema = shlex.split(command.replace("\\\n", ""))
    answer = json.loads(run(example, model_file, question, schema))
    assert answer == json.loads(shown)


def test_it_gives_the_same_valid_json_in_process_and_through_a_service(example, model_file, server):
    command = example, model_file, "Invent a person.", json.dumps(PERSON)
    answer = run(*command)
    jsonschema.validate(json.loads(answer), PERSON)
    assert run(*command, server.address) == answer


def test_it_names_what_is_wrong_with_a_schema(example, model_file):
    done = subprocess.run([example, model_file, "Hi", '{"type": "word"}'], capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"word" in done.stderr


def test_the_manual_quotes_the_example():
    blocks = re.findall(r"```c\n(.*?)```", MANUAL, re.DOTALL)
    source = "".join((EXAMPLES / "json.c").read_text().split())
    assert blocks
    assert all("".join(block.split()) in source for block in blocks)


def test_a_models_pieces_are_its_tokenizers(tokens_of, model_file, tokenizer, client):
    kinds, pieces = zip(*tokens_of(model_file), strict=True)
    special = [token for token, kind in enumerate(kinds) if kind != "text"]
    from_gguf = logitd.Vocabulary.from_pieces(pieces, eos=tokenizer.eos_token_id, special=special)
    original = logitd.Vocabulary.from_tokenizer(tokenizer)
    assert client.open(from_gguf).wait().hash == client.open(original).wait().hash
    assert kinds[tokenizer.eos_token_id] == "end"
    assert kinds[tokenizer.bos_token_id] == "special"


def test_each_type_of_sentencepiece_token_has_its_kind(tokens_of, tmp_path):
    tokens = [
        ("<unk>", TokenType.UNKNOWN, "special", b"<unk>"),
        ("<s>", TokenType.CONTROL, "special", b"<s>"),
        ("</s>", TokenType.CONTROL, "end", b"</s>"),
        *((f"<0x{byte:02X}>", TokenType.BYTE, "text", bytes([byte])) for byte in range(256)),
        ("▁the▁é", TokenType.NORMAL, "text", " the é".encode()),
        ("<think>", TokenType.USER_DEFINED, "text", b"<think>"),
        ("[PAD261]", TokenType.UNUSED, "special", b""),
        ("<end_of_turn>", TokenType.CONTROL, "end", b"<end_of_turn>"),
        ("[PAD263]", TokenType.UNUSED, "padding", b""),
        ("[PAD264]", TokenType.UNUSED, "padding", b""),
    ]

    def describe(writer):
        writer.add_tokenizer_model("llama")
        writer.add_token_list([token[0] for token in tokens])
        writer.add_token_types([token[1] for token in tokens])

    path = write_vocabulary(tmp_path / "pieces.gguf", describe)
    assert tokens_of(path) == [token[2:] for token in tokens]


@pytest.mark.parametrize("adds_space", [True, False])
def test_a_first_space_is_allowed_where_llama_cpp_drops_it(tokens_of, tmp_path, adds_space):
    def describe(writer):
        writer.add_tokenizer_model("llama")
        writer.add_add_space_prefix(adds_space)
        writer.add_token_list(["<unk>", "<s>", "</s>", "<0x0A>", "no", "▁no", "▁the"])
        kinds = ["UNKNOWN", "CONTROL", "CONTROL", "BYTE", "NORMAL", "NORMAL", "NORMAL"]
        writer.add_token_types([TokenType[kind] for kind in kinds])

    listed = tokens_of(write_vocabulary(tmp_path / "spaces.gguf", describe), "yes|no")
    allowed = [piece for kind, piece in listed if kind != "masked"]
    assert allowed == ([b"no", b" no"] if adds_space else [b"no"])


def test_a_model_without_a_tokenizer_has_tokens_without_text(tokens_of, tmp_path):
    def describe(writer):
        writer.add_tokenizer_model("none")
        writer.add_vocab_size(5)

    assert tokens_of(write_vocabulary(tmp_path / "bare.gguf", describe)) == [("special", b"")] * 5
