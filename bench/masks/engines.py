"""The engines behind one interface, each through the thinnest calls that its binding has."""

import ctypes
import os
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from corpus import SPECIAL_TOKENS, SPLIT_PATTERN, Vocabulary
from numpy.typing import NDArray

Bitmask = NDArray[np.int32]

# One token for each byte: a mask over these is next to no work.
BYTES = [bytes([byte]) for byte in range(256)]


class RefusedError(Exception):
    """The engine does not take the schema."""


class Matcher(NamedTuple):
    fill: Callable[[], object]
    commit: Callable[[int], object]


class Engine(Protocol):
    def prepare(self, vocabulary: Vocabulary, bitmask: Bitmask) -> None:
        """Does the work that is done once for a vocabulary."""

    def compile(self, schema: str) -> Matcher: ...

    def compile_grammar(self, grammar: str) -> Matcher: ...

    def compile_structural_tag(self, tag: str) -> Matcher: ...

    def compile_lark(self, grammar: str) -> Matcher: ...

    def start(self) -> Matcher:
        """Another matcher for the last schema."""

    def finish(self) -> None:
        """Lets go of the last schema, so that no later compile pays for freeing it."""

    def idle(self, bitmask: Bitmask) -> Matcher:
        """Calls that cross the binding and do as little as can be. They take token 97 forever."""


class Logitd:
    def __init__(self) -> None:
        self._library = library = ctypes.CDLL(os.environ["LOGITD_BENCH_BINDING"])
        for name in (
            "prepare",
            "compile",
            "compile_grammar",
            "compile_lark",
            "compile_structural_tag",
            "start",
            "commit",
        ):
            getattr(library, f"bench_{name}").restype = ctypes.c_bool
        library.bench_error.restype = ctypes.c_char_p
        self._matcher = Matcher(partial(library.bench_fill), library.bench_commit)

    def _check(self, succeeded: bool) -> Matcher:
        if not succeeded:
            raise RefusedError(self._library.bench_error().decode())
        return self._matcher

    def prepare(self, vocabulary: Vocabulary, bitmask: Bitmask) -> None:
        address = ctypes.c_void_p(bitmask.ctypes.data)
        path = bytes(vocabulary.path)
        self._check(
            self._library.bench_prepare(path, vocabulary.size, vocabulary.end_token, address)
        )
        self.finish()

    def compile(self, schema: str) -> Matcher:
        text = schema.encode()
        return self._check(self._library.bench_compile(text, ctypes.c_size_t(len(text))))

    def compile_grammar(self, grammar: str) -> Matcher:
        return self._check(self._library.bench_compile_grammar(grammar.encode()))

    def compile_structural_tag(self, tag: str) -> Matcher:
        text = tag.encode()
        size = ctypes.c_size_t(len(text))
        return self._check(self._library.bench_compile_structural_tag(text, size))

    def compile_lark(self, grammar: str) -> Matcher:
        return self._check(self._library.bench_compile_lark(grammar.encode()))

    def start(self) -> Matcher:
        return self._check(self._library.bench_start())

    def finish(self) -> None:
        self._library.bench_finish()

    def idle(self, bitmask: Bitmask) -> Matcher:
        return Matcher(partial(self._library.bench_do_nothing), self._library.bench_do_nothing)


class LogitdLocal:
    """The Python client in process, with one sequence a call. A commit fills the next mask."""

    def __init__(self) -> None:
        import logitd

        self._module = logitd
        self._client = logitd.Local(threads=1)

    def prepare(self, vocabulary: Vocabulary, bitmask: Bitmask) -> None:
        end = vocabulary.end_token
        self._vocabulary = self._module.Vocabulary.from_file(
            vocabulary.path, eos=end, special=[end + 1, end + 2], size=vocabulary.size
        )
        self._out = bitmask[None]
        self._open(self._module.Choice(["a"]))  # which indexes the vocabulary
        self.finish()

    def _open(self, constraint: Any) -> Matcher:
        self._constraint = constraint
        return self.start()

    def compile(self, schema: str) -> Matcher:
        return self._open(self._module.JsonSchema(schema))

    def compile_grammar(self, grammar: str) -> Matcher:
        return self._open(self._module.Grammar(grammar))

    def compile_structural_tag(self, tag: str) -> Matcher:
        return self._open(self._module.from_structural_tag(tag))

    def compile_lark(self, grammar: str) -> Matcher:
        return self._open(self._module.Lark(grammar))

    def start(self) -> Matcher:
        advance, out = self._client.advance, self._out
        self._sequence = self._client.open(
            self._vocabulary, constraint=self._constraint, wait=False
        )
        batch = [self._sequence]
        if error := advance(batch, [None], out=out)[0].error:
            raise RefusedError(error)
        return Matcher(lambda: None, lambda token: advance(batch, [token], out=out))

    def finish(self) -> None:
        self._sequence.close()

    def idle(self, bitmask: Bitmask) -> Matcher:
        return Matcher(lambda: None, lambda token: None)


class Llguidance:
    def __init__(self) -> None:
        import llguidance

        self._module = llguidance
        self._compiled: Any = None

    def _tokenizer_of(self, pieces: list[bytes]) -> Any:
        return self._module.LLTokenizer.from_tiktoken(
            encoder={piece: rank for rank, piece in enumerate(pieces)},
            special_tokens={f"<|{i}|>": len(pieces) + i for i in range(SPECIAL_TOKENS)},
            pattern=SPLIT_PATTERN,
            eos_token=len(pieces) + 1,
            slices=self._module.LLTokenizer.json_slices(),
        )

    @staticmethod
    def _bind(matcher: Any, address: int, size: int) -> Matcher:
        return Matcher(
            partial(matcher.unsafe_compute_mask_ptr, address, size), matcher.consume_token
        )

    def prepare(self, vocabulary: Vocabulary, bitmask: Bitmask) -> None:
        self._tokenizer = self._tokenizer_of(vocabulary.pieces)
        self._target = (bitmask.ctypes.data, bitmask.nbytes)

    def compile(self, schema: str) -> Matcher:
        # The grammar's wrapper as text, which spares llguidance a second parse of the schema.
        return self._compile(f'{{"grammars":[{{"json_schema":{schema}}}]}}')

    def compile_grammar(self, grammar: str) -> Matcher:
        try:
            return self._compile(self._module.grammar_from("gbnf", grammar))
        except Exception as error:  # its converter raises nothing narrower
            raise RefusedError(str(error)) from error

    def compile_structural_tag(self, tag: str) -> Matcher:
        raise RefusedError("llguidance does not read XGrammar's formats")

    def compile_lark(self, grammar: str) -> Matcher:
        return self._compile(grammar)

    def _compile(self, grammar: str) -> Matcher:
        self._compiled = self._module.LLMatcher(self._tokenizer, grammar, log_level=0)
        if self._compiled.is_error():
            raise RefusedError(self._compiled.get_error())
        return self._bind(self._compiled, *self._target)

    def start(self) -> Matcher:
        # Keeps the lexer states that it has built.
        self._compiled.reset()
        return self._bind(self._compiled, *self._target)

    def finish(self) -> None:
        self._compiled = None

    def idle(self, bitmask: Bitmask) -> Matcher:
        tokenizer = self._tokenizer_of(BYTES)
        matcher = self._module.LLMatcher(tokenizer, 'start: "a"')
        return Matcher(partial(matcher.rollback, 0), tokenizer.is_special_token)


class Xgrammar:
    """It is fastest when `narrow`: with one layout of whitespace, and no unlisted keys or items."""

    def __init__(self, *, on_demand: bool, narrow: bool) -> None:
        import torch
        import tvm_ffi
        import xgrammar

        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # it warns of each keyword that it ignores
        self._module = xgrammar
        self._on_demand = on_demand
        self._options = {"any_whitespace": not narrow, "strict_mode": narrow}
        # Converted once; the public method would convert the tensor in every call.
        self._tensor_of: Callable[[Bitmask], Any] = lambda bitmask: tvm_ffi.from_dlpack(
            torch.from_numpy(bitmask[None])
        )
        self._compiled: Any = None

    def _compiler_of(self, pieces: list[bytes]) -> Any:
        tokenizer = self._module.TokenizerInfo(
            pieces + [b""] * SPECIAL_TOKENS, stop_token_ids=[len(pieces) + 1]
        )
        return self._module.GrammarCompiler(
            tokenizer, max_threads=1, enable_dynamic_compilation=self._on_demand
        )

    def _bind(self, compiled: Any, tensor: Any) -> Matcher:
        handle = self._module.GrammarMatcher(compiled)._handle
        return Matcher(
            partial(handle.fill_next_token_bitmask, tensor, 0, False),
            lambda token: handle.accept_token(token, False),
        )

    def prepare(self, vocabulary: Vocabulary, bitmask: Bitmask) -> None:
        self._compiler = self._compiler_of(vocabulary.pieces)
        self._tensor = self._tensor_of(bitmask)

    def compile(self, schema: str) -> Matcher:
        try:
            self._compiled = self._compiler.compile_json_schema(schema, **self._options)
        except (RuntimeError, UnicodeDecodeError) as error:
            raise RefusedError(str(error)) from error
        return self.start()

    def compile_grammar(self, grammar: str) -> Matcher:
        self._compiled = self._compiler.compile_grammar(grammar)
        return self.start()

    def compile_structural_tag(self, tag: str) -> Matcher:
        self._compiled = self._compiler.compile_structural_tag(tag)
        return self.start()

    def compile_lark(self, grammar: str) -> Matcher:
        self._compiled = self._compiler.compile_grammar(self._module.Grammar.from_lark(grammar))
        return self.start()

    def start(self) -> Matcher:
        return self._bind(self._compiled, self._tensor)

    def finish(self) -> None:
        self._compiled = None

    def idle(self, bitmask: Bitmask) -> Matcher:
        compiled = self._compiler_of(BYTES).compile_grammar("root ::= [a]*")
        return self._bind(compiled, self._tensor_of(bitmask))


ENGINES: dict[str, Callable[[], Engine]] = {
    "logitd": Logitd,
    "logitd-local": LogitdLocal,
    "llguidance": Llguidance,
    "xgrammar": partial(Xgrammar, on_demand=True, narrow=True),
    "xgrammar-eager": partial(Xgrammar, on_demand=False, narrow=True),
    "xgrammar-standard": partial(Xgrammar, on_demand=True, narrow=False),
}
