"""A model's vocabulary, from whichever kind of tokenizer vLLM has loaded for it."""

from __future__ import annotations

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from logitd.vocabulary import Vocabulary


def end_tokens_of(model: Any, tokenizer: Any) -> list[int]:
    """Those that vLLM gives each request. `model` is its `ModelConfig`."""
    listed = model.try_get_generation_config().get("eos_token_id")
    own = None if tokenizer is None else tokenizer.eos_token_id
    size, named = model.get_vocab_size(), {*(listed if isinstance(listed, list) else [listed]), own}
    return sorted(token for token in named if token is not None and 0 <= token < size)


def vocabulary_of(tokenizer: Any, size: int, **kinds: Any) -> Vocabulary:
    """`size` is the width of the model's rows, and `kinds` are `eos` and `special`."""
    if tokenizer is None:
        return Vocabulary.of_size(size, eos=kinds["eos"])
    if hasattr(tokenizer, "backend_tokenizer"):
        with TemporaryDirectory() as folder:
            tokenizer.backend_tokenizer.save(str(Path(folder, "tokenizer.json")))
            # Unlike `size`, this drops added tokens that the model has no logit for.
            Path(folder, "config.json").write_text(json.dumps({"vocab_size": size}))
            return Vocabulary.from_file(folder, **kinds)
    if getattr(tokenizer, "is_spm", False):
        return Vocabulary.from_file(tokenizer.tokenizer.file_path, size=size, **kinds)
    if getattr(tokenizer, "is_tekken", False):
        pieces, special = _read_tekken(tokenizer)
    elif hasattr(getattr(tokenizer, "model", None), "decode_single_token_bytes"):
        pieces, special = _read_tiktoken(tokenizer.model)
    else:
        return Vocabulary.from_tokenizer(tokenizer, size=size, **kinds)
    special = [token for token in (*special, *kinds.get("special", ())) if token < size]
    return Vocabulary.from_pieces(pieces[:size], size=size, eos=kinds["eos"], special=special)


def _read_tekken(tokenizer: Any) -> tuple[list[bytes], list[int]]:
    """Mistral's own. Returns the pieces and the special tokens."""
    tekken, special = tokenizer.tokenizer, set(tokenizer.all_special_ids)
    pieces = [
        tekken.id_to_piece(token).encode() if token in special else tekken.id_to_byte_piece(token)
        for token in range(len(tokenizer))
    ]
    return pieces, sorted(special)


def _read_tiktoken(encoding: Any) -> tuple[list[bytes], list[int]]:
    """Likewise for a tokenizer that wraps a `tiktoken.Encoding`, as Kimi's does."""
    pieces = [encoding.decode_single_token_bytes(token) for token in range(encoding.n_vocab)]
    return pieces, sorted(map(encoding.encode_single_token, encoding.special_tokens_set))
