"""What only `Local` has. Every test with a `client` runs on it too."""

import gc
import os
import subprocess
import sys
import threading
import weakref

import ml_dtypes
import numpy as np
import pytest

import logitd
from awaiting import in_a_loop
from commands import run
from decoding import Toy, every_byte, noise, refused
from harness import PATIENCE_SECONDS, PROGRAM, SANITIZED, eventually, in_process
from logitd import Catalog, JsonSchema, Regex, Vocabulary
from runaways import runaway

pytestmark = pytest.mark.skipif(SANITIZED, reason="the module is not built with a sanitizer")

TOY = Toy("a", "b", "c")
BYTES = every_byte()
WIDTH = len(BYTES.pieces)


@pytest.mark.parametrize("threads", [1, 2, 9])
def test_it_draws_the_services_tokens(server, threads):
    def generate(client):
        kinds = [{}, {"top_p": 0.8, "logprobs": 3}, {"constraint": JsonSchema({"type": "array"})}]
        sequences = [
            client.open(BYTES.vocabulary, seed=seed, min_tokens=20, wait=False, **kind)
            for seed, kind in enumerate(kinds * 16)
        ]
        return [client.step(sequences, noise(48, WIDTH, seed)) for seed in range(12)]

    with in_process(threads=threads) as local, server.client() as remote:
        assert local.info().threads == threads
        assert generate(local) == generate(remote)


@pytest.mark.parametrize(
    "lay_out",
    [
        lambda rows: np.repeat(rows, 2, axis=0)[::2],
        lambda rows: np.pad(rows, [(0, 0), (3, 5)])[:, 3:-5],
        lambda rows: rows[::-1].copy()[::-1],
        np.asfortranarray,
        lambda rows: np.frombuffer(b"." + rows.tobytes(), rows.dtype, offset=1).reshape(rows.shape),
    ],
    ids=["every other", "padded", "reversed", "by column", "unaligned"],
)
@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_rows_may_lie_in_any_way(lay_out, dtype):
    logits = noise(5, WIDTH).astype(dtype)
    with in_process() as local:
        ours, twins = ([BYTES.open(local, logprobs=2) for _ in logits] for _ in range(2))
        assert local.step(ours, lay_out(logits)) == local.step(twins, logits)


def test_logits_are_read_in_place_and_then_let_go():
    with in_process() as local:
        sequence, logits = local.open(Vocabulary.of_size(1 << 20)), noise(1, 1 << 20)
        alive = weakref.ref(logits)
        pending = local.submit([sequence], logits, copy=False)
        del logits
        assert pending.row(0).error is None
        assert local.statistics().sent_bytes < 1000
        eventually(lambda: alive() is None)


def test_closing_ends_its_threads_and_its_calls():
    def count():
        return len(os.listdir("/proc/self/task"))

    before = count()
    with in_process(threads=4) as local:
        sequences = [TOY.open(local, Regex("a" * n), wait=False) for n in range(1, 30)]
        local.submit(sequences, noise(29, 4))
    eventually(lambda: count() <= before)
    with refused("CLOSED", "closed"):
        local.step(sequences[:1], noise(1, 4))
    local.close()


@pytest.mark.parametrize("is_local", [True, False])
def test_a_dropped_client_ends_with_its_last_sequence_or_step(server, is_local):
    before = set(threading.enumerate())
    client = logitd.connect(None if is_local else server.address)
    threads = [each for each in set(threading.enumerate()) - before if "logitd" in each.name]
    sequence, pending = TOY.open(client), client.submit([TOY.open(client)], TOY.rows("b"))
    del client
    gc.collect()
    assert sequence.append([1]) == TOY.pieces[1].decode()
    del sequence
    gc.collect()
    assert pending.result()[0].text == "b"
    assert threads
    assert all(each.is_alive() for each in threads)
    del pending
    eventually(lambda: not any(each.is_alive() for each in threads))


def test_a_compile_holds_up_only_its_own_rows_and_ends_at_the_close():
    with in_process(threads=1) as local:
        plain = BYTES.open(local)
        backlog = [BYTES.open(local, runaway(number), wait=False) for number in range(400)]
        pending = local.submit([backlog[-1], plain], BYTES.rows("a", "b"))
        assert pending.row(1).text == "b"
        assert not pending.done()


def test_vocabularies_that_no_sequence_uses_make_room_for_more():
    def numbered(number):
        return Vocabulary.from_pieces([b"</s>", b"%d" % number], eos=0)

    def first_text(vocabulary):
        with local.open(vocabulary, min_tokens=1) as sequence:
            return local.step([sequence], noise(1, 2))[0].text

    with in_process() as local:
        used, unused = numbered(-1), numbered(-2)
        kept = local.open(used)
        assert first_text(unused) == "-2"
        for start in range(0, 1200, 400):
            batch = [local.open(numbered(n), wait=False) for n in range(start, start + 400)]
            assert local.advance(batch, [1] * 400)[-1].text == str(start + 399)
            assert all(each.tokens == [1] for each in batch)
            for each in batch:
                each.close()
        assert (first_text(used), first_text(unused), kept.append([1])) == ("-1", "-2", "-1")


def test_catalogs_that_no_sequence_uses_make_room_for_more():
    tuples = np.ones((513, 8), np.int32)
    with in_process() as local:
        for start in range(1030):
            catalog = Catalog.from_items(tuples, np.arange(start, start + 513))
            with TOY.open(local, catalog) as sequence:
                sequence.append([1] * 8)
        assert sequence.matches


def test_files_can_be_named(tmp_path):
    (tmp_path / "ranks.tiktoken").write_text("YQ== 0\nYg== 1\nYw== 2\n")
    (tmp_path / "items.jsonl").write_text('{"id": 7, "tokens": [2, 1]}\n')
    run(PROGRAM, "catalog", "build", tmp_path / "items.jsonl", tmp_path / "shop.catalog")
    files = {"vocabularies": {"abc": tmp_path / "ranks.tiktoken"}}
    with in_process(**files, catalogs={"shop": str(tmp_path / "shop.catalog")}) as local:
        sequence = local.open(Vocabulary.named("abc"), constraint=Catalog.named("shop"))
        local.step([sequence] * 2, noise(2, 3))
        assert (sequence.text, sequence.items) == ("cb", [7])
        assert (list(local.info().vocabularies), list(local.info().catalogs)) == (["abc"], ["shop"])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"threads": 0}, "threads is 0"),
        ({"timeout": -1}, "timeout is -1"),
        ({"catalogs": "folder"}, "catalogs is 'folder'; it must be a dict"),
        ({"catalogs": {"shop": 3}}, "an item of catalogs is"),
        ({"vocabularies": {"v": "no/such/file"}}, r"vocabularies\['v'\]: .*No such file"),
        ({"token": "secret"}, "^token is an option for a service; give its address$"),
        ({"address": "127.0.0.1:1", "threads": 2}, "threads is an option for use without"),
        ({"thread": 2}, "there is no option thread; the options are threads, timeout"),
    ],
)
def test_a_bad_option_is_named(options, complaint):
    with refused("INVALID_ARGUMENT", complaint):
        logitd.connect(**options)


def test_the_address_chooses_the_kind(server):
    with logitd.connect(tls=None) as local, logitd.connect(server.address, threads=None) as remote:
        assert (type(local), type(remote)) == (logitd.Local, logitd.Client)
        with refused("INVALID_ARGUMENT", "a sequence that this client opened"):
            remote.step([TOY.open(local)], TOY.rows("a"))


def test_without_its_package_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr("logitd_local.__version__", "0.0.9")
    with refused("UNSUPPORTED", "logitd-local is 0.0.9.*install logitd-local=="):
        logitd.Local()
    monkeypatch.setitem(sys.modules, "logitd_local", None)
    with refused("UNSUPPORTED", "needs the package logitd-local.*install logitd-local=="):
        logitd.Local()


@in_a_loop
async def test_an_event_loop_can_have_one():
    async with logitd.AsyncClient.local(threads=1) as client:
        sequence = await TOY.open(client)
        assert (await client.step([sequence], TOY.rows("b")))[0].text == "b"


FORKING = """if True:
    import os, sys, numpy, logitd

    def step(client, sequence, token):
        return client.step([sequence], numpy.eye(9, dtype="f")[[token]])[0].token

    def fresh():
        local = logitd.Local()
        return step(local, local.open(vocabulary, temperature=0), 2)

    vocabulary, local = logitd.Vocabulary.of_size(9), logitd.Local()
    sequence = local.open(vocabulary, temperature=0)
    step(local, sequence, 1)
    for call in (lambda: step(local, sequence, 6), fresh, local.close):
        if os.fork() == 0:
            try:
                print(call())
            except logitd.Error as error:
                print(error.code.name, "fork" in error.message)
            sys.exit()
        assert os.wait()[1] == 0
    print(step(local, sequence, 7), sequence.tokens)
    local.submit([sequence] * 9, numpy.eye(9, dtype="f"), copy=False)
"""


def test_a_forked_child_makes_its_own_and_a_program_need_not_close_it():
    command = [sys.executable, "-c", FORKING]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert ran.stdout.splitlines() == ["UNSUPPORTED True", "2", "None", "7 [1, 7]"], ran.stderr
    assert ran.returncode == 0
