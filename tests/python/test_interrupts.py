"""A call that is interrupted anywhere happens whole or not at all, and the client goes on."""

import asyncio
import itertools
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from awaiting import connect, in_a_loop
from decoding import Toy, beam_outputs, check_failed, code_of, model_rows, noise, refused
from fleet import Fleet
from harness import PATIENCE_SECONDS, in_process
from interrupts import interrupt_at
from logitd import Regex, Vocabulary, _outbox

TOY = Toy("a", "b", "c", "ab", b"\xc3", b"\xa9")
WIDTH = len(TOY.pieces)
LOGITS = noise(8, WIDTH)
STATEFUL = {
    "seed": 1,
    "output": TOY.ids("a", "ab", b"\xc3", b"\xa9"),
    "mirostat_tau": 3,
    "temperature": 1,
    "frequency_penalty": 0.5,
    "min_tokens": 99,
    "constraint": Regex("([abcé]{2})*"),
}
TRANSPORTS = [{"transport": "inline"}, {"transport": "shared"}, {"top_n": 3}]

# Each takes the client, two sequences and three rows that the caller will overwrite.
CALLS = {
    "step": lambda client, one, other, rows: client.step([one, other, one], rows),
    "submit": lambda client, one, other, rows: client.submit([one, other, one], rows),
    "verify": lambda client, one, _, rows: client.verify([one], [TOY.ids("a", "b")], rows),
    "append": lambda _, one, *__: one.append(TOY.ids("c", "c")),
    "rewind": lambda _, one, *__: one.rewind(2),
    "follow": lambda _, one, other, __: one.follow(other),
    "masks": lambda client, one, other, _: client.masks([one, other]),
    "advance": lambda client, one, other, _: client.advance([one, other], TOY.ids("c", "a")),
    "open": lambda client, *_: TOY.open(client),
    "buffer": lambda client, *_: client.buffer(1, 8),
}


def outcome(client, call, at):
    """Whether it was interrupted at that bytecode, and all that the sequences show afterwards."""
    with TOY.open(client, **STATEFUL) as one, TOY.open(client, **STATEFUL) as other:
        other.rewind(3)
        other.append(TOY.ids("b"))
        rows, ahead = LOGITS[:3].copy(), client.submit([one], LOGITS[3:4])
        interrupted = interrupt_at(at, lambda: call(client, one, other, rows))
        rows[:] = np.nan
        seen = [each.token for each in ahead.result() + client.step([one, other] * 2, LOGITS[4:])]
        with one.fork() as copy:
            shown = [(each.tokens, each.text, each.checkpoints) for each in (one, other)]
            return interrupted, (seen, shown, copy.seed)


@pytest.mark.parametrize(
    ("name", "options", "stride"),
    [
        ("step", {}, 1),
        ("step", {"top_n": 3}, 23),
        *((name, {}, 7) for name in list(CALLS)[1:]),
        *((name, None, 11) for name in ("step", "submit", "advance", "append")),
    ],
    ids=str,
)
def test_an_interrupt_at_any_bytecode_leaves_a_call_whole_or_undone(
    local_server, name, options, stride
):
    """All calls wait in the same way, so only a plain step is tried at every one."""
    with in_process() if options is None else local_server.client(**options) as client:
        allowed = [outcome(client, each, None)[1] for each in (lambda *_: None, CALLS[name])]
        for at in itertools.count(step=stride):
            interrupted, seen = outcome(client, CALLS[name], at)
            assert seen in allowed, at
            if not interrupted:
                break
        assert (at > 30, client.statistics().moves) == (True, 0)


@contextmanager
def interrupted_while_waiting(fleet, client):
    """The replica carries the call out only after its caller has left."""

    def interrupt(*_):
        if client.statistics().sent_bytes > sent:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    sent, before = client.statistics().sent_bytes, signal.signal(signal.SIGALRM, interrupt)
    try:
        with fleet.frozen(client.replica), pytest.raises(KeyboardInterrupt):  # noqa: PT012
            signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize(
    "name", ["step", "verify", "append", "advance", "rewind", "follow", "fork"]
)
def test_a_call_that_is_interrupted_while_it_waits_has_not_happened(tmp_path, name):
    call = CALLS.get(name, lambda _, one, *__: one.fork())

    def interrupted(client, *arguments):
        client.masks(arguments[:2])
        with interrupted_while_waiting(fleet, client):
            call(client, *arguments)

    with Fleet(tmp_path, 1) as fleet, fleet.client() as client:
        assert outcome(client, interrupted, None) == outcome(client, lambda *_: None, None)


def test_an_interrupted_beam_step_can_be_repeated(client):
    def beams(at):
        with client.open_beams(TOY.vocabulary, width=3, max_tokens=3) as search:
            interrupted = False
            while search.running:
                rows = model_rows(beam_outputs(search), WIDTH)
                stepping = lambda rows=rows: client.step_beams([search], rows)  # noqa: E731
                interrupted |= interrupt_at(None if interrupted else at, stepping)
            return interrupted, [(each.tokens, each.score) for each in search.finished]

    _, expected = beams(None)
    for at in itertools.count(step=11):
        interrupted, found = beams(at)
        assert found == expected
        if not interrupted:
            break


def test_a_timeout_during_an_upload_or_an_open_loses_no_sequence(tmp_path):
    with Fleet(tmp_path, 1) as fleet, fleet.client(timeout=1, transport="inline") as client:
        TOY.open(client)
        with fleet.frozen(client.replica):
            opening = TOY.open(client, output=TOY.ids("a"), wait=False)
            uploading = Toy("x", "y", "z").open(client, wait=False)
            ahead = client.submit([opening], TOY.rows("b"))
            assert not ahead.done()
            check_failed(client.step([uploading], TOY.rows("a")), "TIMEOUT", "within 1 s")
            check_failed(ahead.result(), "TIMEOUT", "within 1 s")
        client.step([opening, uploading], TOY.rows("c", "b"))
        assert (opening.text, uploading.text) == ("ac", "y")


def test_a_follow_whose_append_is_refused_changes_nothing(client):
    target = TOY.open(client, output=TOY.ids("a", "c"))
    drafter = TOY.open(client, Regex("[ab]*"), output=TOY.ids("a", "b", "ab"))
    with refused("TOKEN_REJECTED", "."):
        drafter.follow(target)
    TOY.say(client, drafter, "b")
    assert (drafter.tokens, drafter.text) == (TOY.ids("a", "b", "ab", "b"), "ababb")


@pytest.mark.parametrize("options", TRANSPORTS, ids=str)
def test_by_default_a_submitted_array_can_be_reused_at_once(tmp_path, options):
    with Fleet(tmp_path, 1) as fleet, fleet.client(**options) as client:
        sequence, reused = TOY.open(client, frequency_penalty=-0.1), TOY.rows("a")
        client.step([sequence], reused)
        with fleet.frozen(client.replica):
            pending = []
            for piece in "bcabcabc":
                reused[:] = TOY.rows(piece)
                pending.append(client.submit([sequence], reused))
            reused[:] = np.nan
        assert "".join(each.row(0).text for each in pending) == "bcabcabc"


@pytest.mark.parametrize("options", TRANSPORTS, ids=str)
@pytest.mark.parametrize("call", ["step", "submit"])
@pytest.mark.parametrize("in_buffer", [False, True])
@in_a_loop
async def test_logits_can_be_reused_once_a_call_is_cancelled(tmp_path, options, call, in_buffer):
    with Fleet(tmp_path, 1) as fleet:
        async with connect(fleet.addresses, **options) as client:
            sequence = await TOY.open(client)
            rows = await client.buffer(2, WIDTH) if in_buffer else TOY.rows("c", "c")
            rows[:] = TOY.rows("a", "b")
            with fleet.frozen(client.replica):
                # A step reads a buffer until it is answered. Others are held back by an append.
                is_held = not in_buffer or call == "submit"
                ahead = asyncio.create_task(sequence.append([]) if is_held else asyncio.sleep(0))
                task = asyncio.create_task(getattr(client, call)([sequence] * 2, rows))
                await asyncio.sleep(0.02)
                task.cancel()
                rows[:] = TOY.rows("c", "c")
            await ahead
            assert [each.text for each in await sequence.settle()] == ["a", "b"]
            assert sequence.text == "ab"


@pytest.mark.service_only
@pytest.mark.parametrize("method", ["copy_logits", "encode"])
def test_a_step_that_runs_out_of_memory_leaves_no_trace(client, monkeypatch, method):
    """The second of its two requests does. The writer repeats one that it cannot encode."""
    real, calls = getattr(_outbox.Request, method), itertools.count()

    def failing(request):
        if request.rows and next(calls) == 1:
            raise MemoryError
        return real(request)

    sequence = client.open(Vocabulary.of_size(1 << 20), temperature=0, frequency_penalty=2)
    logits = np.zeros((2, 1 << 20), np.float32)
    logits[[0, 0, 1], [5, 6, 7]] = 2, 1, 1
    monkeypatch.setattr(_outbox.Request, method, failing)
    if method == "copy_logits":
        with pytest.raises(MemoryError):
            client.submit([sequence] * 2, logits)
    assert list(map(code_of, client.step([sequence] * 2, logits))) == [None, None]
    assert (sequence.tokens, next(calls) > 1) == ([5, 7], True)


FORKING = """if True:
    import os, sys, numpy, logitd

    def step(client, sequence, token):
        return client.step([sequence], numpy.eye(9, dtype="f")[[token]])[0].token

    def in_child(function):
        if os.fork() == 0:
            try:
                print(function())
            except logitd.Error as error:
                print(error.code.name, "fork" in error.message)
            sys.exit()
        assert os.wait()[1] == 0

    def fresh():
        with logitd.Client(sys.argv[1]) as client:
            return step(client, client.open(vocabulary, temperature=0), 2)

    vocabulary = logitd.Vocabulary.of_size(9)
    with logitd.Client(sys.argv[1]) as client, client.open(vocabulary, temperature=0) as sequence:
        step(client, sequence, 1)
        in_child(lambda: step(client, sequence, 6))
        in_child(fresh)
        buffer = client.buffer(1, 9)
        buffer[0, 7] = 1
        in_child(lambda: numpy.add(buffer, numpy.eye(9)[3] * 2, out=buffer).sum())
        (result,) = client.step([sequence], buffer)
        print(result.token, sequence.tokens, client.statistics().moves, flush=True)
    in_child(fresh)
"""


def test_a_forked_child_is_told_what_it_cannot_do_and_harms_no_parent(local_server):
    command = [sys.executable, "-c", FORKING, local_server.address]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    refusal = "UNSUPPORTED True"
    assert ran.stdout.splitlines() == [refusal, refusal, "3.0", "7 [1, 7] 0", "2"], ran.stderr
