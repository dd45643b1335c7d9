"""The three clients, each as a function from an action of tests/clients/rules to its outcome."""

import asyncio
import inspect
import re
import select
import subprocess
from contextlib import contextmanager

import numpy as np

import logitd
from harness import PATIENCE_SECONDS, PROGRAM

WIDTH = 16
VOCABULARY = logitd.Vocabulary.of_size(WIDTH, eos=0)


@contextmanager
def c_player(addresses):
    command = [PROGRAM.parent / "tests/clients_player", *addresses]

    def play(action):
        print(action, file=process.stdin, flush=True)
        assert select.select([process.stdout], [], [], PATIENCE_SECONDS)[0], f"{action} hangs"
        outcome = process.stdout.readline().strip()
        return re.sub(r"!(\d+)", lambda code: logitd.ErrorCode(int(code[1])).name, outcome)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            yield play
        except BaseException:
            process.kill()
            raise
    assert process.returncode == 0


@contextmanager
def python_player(kind, addresses):
    loop = asyncio.new_event_loop()

    def value(returned):
        if inspect.isawaitable(returned):
            return loop.run_until_complete(asyncio.wait_for(returned, PATIENCE_SECONDS))
        return returned

    player = PythonPlayer(kind, addresses, value)
    try:
        yield player.play
    finally:
        if player.client is not None:
            value(player.client.close())
        loop.close()


class PythonPlayer:
    """`value` waits for what either kind of client returns."""

    def __init__(self, kind, addresses, value):
        self._kind, self._addresses, self._value = kind, addresses, value
        self._sequences, self._pending = {}, {}
        self.client = None

    def play(self, action):
        verb, *words = action.split()
        options = dict(word.split("=") for word in words if "=" in word)
        try:
            outcome = getattr(self, verb)(*(word for word in words if "=" not in word), **options)
        except logitd.Error as error:
            return error.code.name
        return "ok" if outcome is None else str(outcome)

    def connect(self, *flags, timeout=60, patience=60, top_n=None):
        self._waits, transport = "nowait" not in flags, "inline" if "inline" in flags else "auto"
        timing = {"timeout": float(timeout), "patience": float(patience)}
        top_n = top_n and int(top_n)
        self.client = self._kind(self._addresses, transport=transport, top_n=top_n, **timing)
        if self._kind is logitd.AsyncClient:
            self._value(self.client.connect())

    def open(self, name, seed=None, max_tokens=None, top_p=1, penalty=0):
        opening = self.client.open(
            VOCABULARY,
            wait=self._waits,
            temperature=0,
            seed=seed and int(seed),
            max_tokens=max_tokens and int(max_tokens),
            top_p=float(top_p),
            frequency_penalty=float(penalty),
        )
        self._sequences[name] = self._value(opening)

    def step(self, *rows):
        sequences, logits, assumed, commit = self._batch(rows)
        if any(assumed):
            self.submit("", *rows)
            return self.wait("")
        return describe(self._value(self.client.step(sequences, logits, commit=commit)))

    def submit(self, name, *rows):
        sequences, logits, assumed, commit = self._batch(rows)
        submitting = self.client.submit(sequences, logits, assumed_tokens=assumed, commit=commit)
        self._pending[name] = self._value(submitting)

    def wait(self, name):
        return describe(self._value(self._pending[name].result()))

    def append(self, name, *tokens):
        self._value(self._sequences[name].append(list(map(int, tokens))))
        return len(self._sequences[name].tokens)

    def rewind(self, name, count):
        self._value(self._sequences[name].rewind(int(count)))
        return len(self._sequences[name].tokens)

    def fork(self, name, copy, seed=None):
        self._sequences[copy] = self._value(self._sequences[name].fork(seed and int(seed)))

    def seed(self, name):
        return self._sequences[name].seed

    def close(self, name):
        self._value(self._sequences[name].close())

    def allowed(self, name):
        return len(self._value(self.client.allowed_tokens([self._sequences[name]]))[0])

    def replica(self):
        return self.client.replica

    def _batch(self, rows):
        parsed = [re.fullmatch(r"(\w):(\w+)(?:@(\d+))?(\?)?", row).groups() for row in rows]
        names, favourites, guesses, uncommitted = zip(*parsed, strict=True)
        logits = np.zeros((len(rows), WIDTH), np.float32)
        for row, favourite in zip(logits, favourites, strict=True):
            if favourite == "nan":
                row[1] = np.nan
            else:
                row[[1, int(favourite)]] = 8, 9
        assumed = [guess and int(guess) for guess in guesses]
        return [self._sequences[name] for name in names], logits, assumed, not any(uncommitted)


def describe(results):
    def word(result):
        if result.error:
            return result.error.code.name
        return f"{result.token}/{result.finish}" if result.finish else str(result.token)

    return " ".join(map(word, results))
