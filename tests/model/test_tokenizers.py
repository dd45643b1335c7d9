"""A tokenizer object, its folder and the service's own reading of that all agree."""

import numpy as np
import pytest
import tokenizers
import transformers

from decoding import step
from harness import Server
from logitd import Error, JsonSchema, Vocabulary

TEXT = " Grüße aus Zürich: 3 × 😊,\n\tand  two spaces"


def test_every_way_to_a_models_vocabulary_gives_one_hash(model, tmp_path):
    for part in (model.tokenizer, model.network.config, model.network.generation_config):
        part.save_pretrained(tmp_path)
    bare = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    with Server("--vocabulary", f"model={tmp_path}") as own, own.client() as client:
        for vocabulary in (
            model.vocabulary,
            Vocabulary.from_tokenizer(model.tokenizer),
            Vocabulary.from_tokenizer(bare, eos=model.tokenizer.eos_token_id),
            Vocabulary.from_file(tmp_path),
        ):
            assert client.open(vocabulary).wait() == client.info().vocabularies["model"]


def test_the_pieces_of_an_encoded_text_are_its_bytes(client, model):
    sequence = client.open(model.vocabulary)
    assert sequence.append(model.tokenizer.encode(TEXT)) == TEXT


@pytest.mark.parametrize("backend", ["tokenizers", "sentencepiece"])
def test_a_sentencepiece_tokenizer_keeps_spaces_and_added_tokens(client, backend):
    if backend == "tokenizers":
        tokenizer = transformers.AutoTokenizer.from_pretrained("google-t5/t5-small")
    else:
        file = transformers.utils.cached_file("google-t5/t5-small", "spiece.model")
        tokenizer = transformers.SentencePieceBackend(vocab_file=file, eos_token="</s>")
    tokenizer.add_tokens(["<tool>"], special_tokens=True)
    sequence = client.open(Vocabulary.from_tokenizer(tokenizer), temperature=0)
    words = tokenizer.encode("the house is small", add_special_tokens=False)
    assert sequence.append(words) == " the house is small"
    logits = np.zeros((1, len(tokenizer)), np.float32)
    logits[0, tokenizer.convert_tokens_to_ids("<tool>")] = 1
    result = step(client, sequence, logits)
    assert (result.piece, result.text) == (b"<tool>", "")
    sequence.append([tokenizer.eos_token_id])
    assert sequence.finish == "stop"
    number = client.open(Vocabulary.from_tokenizer(tokenizer), constraint=JsonSchema())
    assert number.append(tokenizer.encode("51", add_special_tokens=False)) == "51"


def test_a_tokenizer_that_renumbers_its_sentencepiece_file_is_refused():
    file = transformers.utils.cached_file("google-t5/t5-small", "spiece.model")
    with pytest.raises(
        Error, match=r"PLBartTokenizer, which gives '<pad>' the id 1 where .* has 0"
    ):
        Vocabulary.from_tokenizer(transformers.PLBartTokenizer(vocab_file=file))


@pytest.mark.parametrize(
    "name",
    [
        "openai/whisper-tiny",
        "google-t5/t5-small",
        "google-bert/bert-base-uncased",
        "FacebookAI/roberta-base",
    ],
)
def test_every_token_of_a_published_file_decodes_as_its_tokenizer_does(client, name):
    file = transformers.utils.cached_file(name, "tokenizer.json")
    tokenizer = tokenizers.Tokenizer.from_file(file)
    # A tokenizer treats the first word apart, and logitd holds back the end of a character.
    (word,) = tokenizer.encode("a", add_special_tokens=False).ids[-1:]
    tokens = [word, *range(tokenizer.get_vocab_size()), word]
    text = client.open(Vocabulary.from_tokenizer(tokenizer)).append(tokens)
    assert text.lstrip() == tokenizer.decode(tokens).lstrip()
