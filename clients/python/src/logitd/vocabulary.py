"""Which tokens a model has. The service reads the files, so that their rules have one home."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from logitd import _checks as checks
from logitd.errors import Error, ErrorCode, invalid
from logitd.v1.vocabulary_pb2 import (
    FIRST_SPACE_DROPPED,
    FIRST_SPACE_KEPT,
    ConfigFiles,
    Pieces,
    VocabularyReference,
    VocabularyUpload,
)

Ids = int | Iterable[int] | None
FirstSpace = Literal["kept", "dropped"] | None

_FIRST_SPACES = {"kept": FIRST_SPACE_KEPT, "dropped": FIRST_SPACE_DROPPED}
_TOKENIZER_FILES = (
    "tokenizer.json",
    "tokenizer.model",
    "spiece.model",
    "tiktoken.model",
    "qwen.tiktoken",
)
_CONFIG_FILES = {
    "generation": "generation_config.json",
    "model": "config.json",
    "tokenizer": "tokenizer_config.json",
}
# The service's own limit. It keeps a model's weights, given by mistake, out of memory.
_MAX_FILE_SIZE = 128 << 20


class Vocabulary:
    """Made by one of the class methods, and usable with any number of clients.

    `eos` gives the tokens that end a sequence, and `special` more that add nothing to the text.
    `size` is the model's output width, where that is more than the tokenizer's. `first_space`
    says what the decoder does with a space at the start of a text, in place of what the file says.
    """

    def __init__(self, source: VocabularyReference | VocabularyUpload) -> None:
        wanted = "left to a method such as Vocabulary.from_file"
        if not isinstance(source, VocabularyReference | VocabularyUpload):
            raise checks.wrong("a vocabulary's source", source, wanted)
        self._source = source
        self._key = hashlib.sha256(source.SerializeToString()).digest()
        """The same for equal sources."""
        self._hash: bytes | None = None
        """What a service called the upload. With it, another client may not need to send it."""

    @classmethod
    def named(cls, name: str) -> Vocabulary:
        """One that the service loaded itself, with `--vocabulary NAME=PATH`."""
        if not isinstance(name, str) or b"\0" in checks.text("name", name):
            raise checks.wrong("name", name, "a str without NUL")
        return cls(VocabularyReference(name=name))

    @classmethod
    def of_size(cls, n: int, *, eos: Ids = None) -> Vocabulary:
        """Tokens without text, as audio and image models have."""
        upload = _upload(eos, None, checks.integer("n", n, 1))
        return cls(upload if upload.end_tokens else VocabularyReference(size=upload.size))

    @classmethod
    def from_pieces(
        cls,
        pieces: Iterable[bytes | str],
        *,
        eos: Ids = None,
        special: Ids = None,
        size: int | None = None,
        first_space: FirstSpace = None,
    ) -> Vocabulary:
        """Takes the exact bytes of tokens 0, 1, 2 and so on."""
        checked = checks.items("pieces", pieces, checks.text)
        packed = Pieces(data=b"".join(checked), sizes=map(len, checked))
        return cls(_upload(eos, special, size, first_space, pieces=packed))

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        *,
        eos: Ids = None,
        special: Ids = None,
        size: int | None = None,
        first_space: FirstSpace = None,
    ) -> Vocabulary:
        """Takes a tokenizer.json, a tiktoken file, a SentencePiece model or a model's folder.

        The folder's config files supply what the keywords leave out.
        """
        if not isinstance(path, str | os.PathLike):
            raise checks.wrong("path", path, "a str or a Path")
        try:
            file = _find_tokenizer(Path(path))
            beside = {field: file.with_name(name) for field, name in _CONFIG_FILES.items()}
            config = {field: _read(at) for field, at in beside.items() if os.path.lexists(at)}
            contents = _read(file)
        except (OSError, ValueError) as error:
            raise invalid(f"cannot read the vocabulary: {error}") from None
        return cls(
            _upload(
                eos, special, size, first_space, file=contents, config_files=ConfigFiles(**config)
            )
        )

    @classmethod
    def from_tokenizer(
        cls,
        tokenizer: Any,
        *,
        eos: Ids = None,
        special: Ids = None,
        size: int | None = None,
        first_space: FirstSpace = None,
    ) -> Vocabulary:
        """Takes a tokenizer of the transformers or tokenizers library, as it is now.

        `eos` is the tokenizer's own end token unless given.
        """
        if eos is None:
            eos = getattr(tokenizer, "eos_token_id", None)
        return cls(_upload(eos, special, size, first_space, **_tokenizer_files(tokenizer)))


def _upload(
    eos: Ids, special: Ids, size: int | None, first_space: FirstSpace = None, **source: Any
) -> VocabularyUpload:
    return VocabularyUpload(
        end_tokens=_ids("eos", eos),
        special_tokens=_ids("special", special),
        size=0 if size is None else checks.integer("size", size, 1),
        first_space=None
        if first_space is None
        else checks.one_of("first_space", first_space, _FIRST_SPACES),
        **source,
    )


def _ids(name: str, ids: Any) -> list[int]:
    if ids is None:
        return []
    return checks.tokens(name, ids) if isinstance(ids, Iterable) else [checks.token(name, ids)]


def _find_tokenizer(path: Path) -> Path:
    if not path.is_dir():
        return path
    for name in _TOKENIZER_FILES:
        if os.path.lexists(path / name):
            return path / name
    raise invalid(
        f"the folder {str(path)!r} has no tokenizer.json or tokenizer.model; "
        "give the path of its tokenizer file"
    )


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        contents = file.read(_MAX_FILE_SIZE + 1)
    if not contents:
        raise invalid(f"the file {str(path)!r} is empty")
    if len(contents) > _MAX_FILE_SIZE:
        message = f"the file {str(path)!r} is over the limit of {_MAX_FILE_SIZE >> 20} MiB"
        raise Error(ErrorCode.LIMIT_EXCEEDED, message)
    return contents


def _tokenizer_files(tokenizer: Any) -> dict[str, Any]:
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if hasattr(backend, "to_str"):
        return {"file": backend.to_str().encode()}
    if type(backend).__name__ == "CompiledTokenizer":
        # It has no to_str, but is documented to be pickled as its tokenizer.json.
        _, (file,) = backend.__reduce__()
        return {"file": file}
    if hasattr(tokenizer, "sp_model"):
        _check_numbering(tokenizer)
        added = {
            token: {"content": each.content, "special": each.special}
            for token, each in tokenizer.added_tokens_decoder.items()
        }
        config = ConfigFiles(tokenizer=json.dumps({"added_tokens_decoder": added}).encode())
        return {"file": tokenizer.sp_model.serialized_model_proto(), "config_files": config}
    raise invalid(
        f"tokenizer is a {type(tokenizer).__name__}; it must be built on the tokenizers library or "
        "on SentencePiece. Vocabulary.from_pieces takes any other's tokens"
    )


def _check_numbering(tokenizer: Any) -> None:
    """Some tokenizers, such as PLBart's and M2M100's, shift or shuffle the ids of their file."""
    added = tokenizer.added_tokens_decoder
    for number in range(tokenizer.sp_model.get_piece_size()):
        piece = tokenizer.sp_model.id_to_piece(number)
        token = tokenizer.convert_tokens_to_ids(piece)
        if token != number and token not in added:
            raise invalid(
                f"tokenizer is a {type(tokenizer).__name__}, which gives {piece!r} the id {token} "
                f"where its SentencePiece file has {number}; use Vocabulary.from_pieces"
            )
