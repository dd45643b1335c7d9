"""The engines' public batch calls, behind one interface. The peers are set up as in engines.py."""

import os
import subprocess
import time
from contextlib import suppress
from typing import Any

import llguidance
import llguidance.numpy
import torch
import xgrammar
from corpus import SPECIAL_TOKENS, SPLIT_PATTERN, Vocabulary

import logitd
from engines import Bitmask


class BatchEngine:
    def accepts(self, schema: str, tokens: list[int]) -> bool:
        raise NotImplementedError

    def start(self, schema: str) -> Any:
        """A matcher that has made its first mask."""
        raise NotImplementedError

    def step(self, matchers: list[Any], tokens: list[int], bitmask: Bitmask) -> None:
        raise NotImplementedError

    def stop(self, matcher: Any) -> None:
        pass

    def processor_seconds(self) -> float:
        return time.process_time()

    def close(self) -> None:
        pass


class Logitd(BatchEngine):
    def __init__(self, vocabulary: Vocabulary, threads: int, address: str | None = None) -> None:
        self._client = logitd.Client(address) if address else logitd.Local(threads=threads)
        special = range(len(vocabulary.pieces), vocabulary.size)
        self._vocabulary = logitd.Vocabulary.from_file(
            vocabulary.path, eos=vocabulary.end_token, special=special
        )

    def accepts(self, schema: str, tokens: list[int]) -> bool:
        with suppress(logitd.Error), self.start(schema) as sequence:
            sequence.append(tokens)
            return True
        return False

    def start(self, schema: str) -> logitd.Sequence:
        return self._client.open(self._vocabulary, constraint=logitd.JsonSchema(schema))

    def step(self, matchers: list[Any], tokens: list[int], bitmask: Bitmask) -> None:
        self._client.advance(matchers, tokens, out=bitmask)

    def stop(self, matcher: Any) -> None:
        matcher.close()

    def close(self) -> None:
        self._client.close()


class Service(Logitd):
    def __init__(self, vocabulary: Vocabulary, threads: int, address: str) -> None:
        flags = f"--listen={address}", f"--threads={threads}"
        command = [os.environ["LOGITD_PROGRAM"], "serve", *flags]
        self._process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert self._process.stderr is not None
        if not any("listening on" in line for line in self._process.stderr):
            raise SystemExit("error: the service did not start")
        super().__init__(vocabulary, threads, address)

    def processor_seconds(self) -> float:
        """Linux gives each process a clock with this id."""
        return time.process_time() + time.clock_gettime(~self._process.pid << 3 | 2)

    def close(self) -> None:
        super().close()
        self._process.terminate()
        self._process.communicate()


class Llguidance(BatchEngine):
    def __init__(self, vocabulary: Vocabulary, threads: int) -> None:
        count = len(vocabulary.pieces)
        self._tokenizer = llguidance.LLTokenizer.from_tiktoken(
            encoder=vocabulary.ranks,
            special_tokens={f"<|{i}|>": count + i for i in range(SPECIAL_TOKENS)},
            pattern=SPLIT_PATTERN,
            eos_token=vocabulary.end_token,
            slices=llguidance.LLTokenizer.json_slices(),
        )
        self._executor = llguidance.LLExecutor(threads)
        self._matchers: dict[str, Any] = {}

    def accepts(self, schema: str, tokens: list[int]) -> bool:
        return bool(self._compile(schema).validate_tokens(tokens) == len(tokens))

    def start(self, schema: str) -> Any:
        """A matcher that is reset keeps the lexer states that it has built."""
        if schema not in self._matchers:
            self._matchers[schema] = self._compile(schema)
        matcher = self._matchers[schema]
        matcher.reset()
        matcher.compute_bitmask()
        return matcher

    def step(self, matchers: list[Any], tokens: list[int], bitmask: Bitmask) -> None:
        llguidance.numpy.consume_token_par(self._executor, list(zip(matchers, tokens, strict=True)))
        rows = list(zip(matchers, range(len(matchers)), strict=True))
        llguidance.numpy.fill_next_token_bitmask_par(self._executor, rows, bitmask)

    def _compile(self, schema: str) -> Any:
        grammar = f'{{"grammars":[{{"json_schema":{schema}}}]}}'
        return llguidance.LLMatcher(self._tokenizer, grammar, log_level=0)


class Xgrammar(BatchEngine):
    """In its fastest mode: one layout of whitespace, no unlisted keys, and masks made on demand."""

    def __init__(self, vocabulary: Vocabulary, threads: int) -> None:
        tokenizer = xgrammar.TokenizerInfo(
            vocabulary.pieces + [b""] * SPECIAL_TOKENS, stop_token_ids=[vocabulary.end_token]
        )
        self._compiler = xgrammar.GrammarCompiler(
            tokenizer, max_threads=threads, enable_dynamic_compilation=True
        )
        self._batch = xgrammar.BatchGrammarMatcher(threads)
        self._first = xgrammar.allocate_token_bitmask(1, vocabulary.size)

    def accepts(self, schema: str, tokens: list[int]) -> bool:
        with suppress(RuntimeError, UnicodeDecodeError):
            return all(map(self._compile(schema).accept_token, tokens))
        return False

    def start(self, schema: str) -> Any:
        matcher = self._compile(schema)
        matcher.fill_next_token_bitmask(self._first)
        return matcher

    def step(self, matchers: list[Any], tokens: list[int], bitmask: Bitmask) -> None:
        self._batch.batch_accept_token(matchers, tokens)
        self._batch.batch_fill_next_token_bitmask(matchers, torch.from_numpy(bitmask))

    def _compile(self, schema: str) -> Any:
        compiled = self._compiler.compile_json_schema(
            schema, any_whitespace=False, strict_mode=True
        )
        return xgrammar.GrammarMatcher(compiled)
