"""The asyncio client does all that the blocking one does, and leaves the loop free."""

import asyncio
import inspect
import threading

import numpy as np
import pytest

import logitd
from awaiting import connect, in_a_loop
from decoding import beam_outputs, check_failed, code_of, every_byte, model_rows, noise, refused
from fleet import Fleet
from harness import Server, eventually
from logitd import AsyncClient, Choice, Regex, _jobs
from runaways import runaway

TOY = every_byte("ab", "é")
WIDTH = len(TOY.pieces)
WORDS = Regex("([a-zé]{1,6} ){3,}")
LOGITS = noise(12, WIDTH)


async def value(returned):
    return await returned if inspect.isawaitable(returned) else returned


async def tour(client):
    """Every call of either client, and what came of each."""
    seen = []

    async def note(returned):
        seen.append(await value(returned))

    buffer = await value(client.buffer(2, WIDTH))
    buffer[:] = LOGITS[:2]
    free = await value(client.open(TOY.vocabulary, [5], seed=1, top_k=4, wait=False))
    words = await value(client.open(TOY.vocabulary, seed=2, constraint=WORDS, mirostat_tau=3))
    await note(free.wait())
    await note(client.step([free, words], buffer))
    await note(client.step([free], LOGITS[2:3], commit=False))
    first = await value(client.submit([free, words], LOGITS[2:4], copy=True))
    wrong = await value(client.submit([free], LOGITS[4:5], assumed_tokens=[0]))
    await note(first.row(1))
    await note(first.result())
    await note(wrong.result())
    await note(client.step([free], LOGITS[4:5]))
    drafter = await value(words.fork())
    await note(drafter.append(TOY.ids(" ", "ab")))
    await note(drafter.rewind(1))
    await note(client.verify([words], [drafter.tokens[2:]], LOGITS[5:7]))
    await note(drafter.follow(words))
    await note(client.score([free], [[7, 8]], LOGITS[7:9]))
    seen.append((await value(client.masks([words, free]))).tolist())
    await note(client.allowed_tokens([drafter]))
    await note(
        client.forced_text([await value(client.open(TOY.vocabulary, constraint=Choice(["x"])))])
    )
    search = await value(client.open_beams(TOY.vocabulary, width=3, max_tokens=4))
    while search.running:
        (step,) = await value(client.step_beams([search], model_rows(beam_outputs(search), WIDTH)))
        seen.append(step.tokens.tolist())
    seen += [(each.tokens, each.score) for each in search.finished]
    seen += [(each.tokens, each.text, each.seed, each.checkpoints) for each in (free, drafter)]
    await note(client.info())
    statistics = client.statistics()
    return seen, statistics.shared_rows, statistics.sparse_rows


@pytest.mark.parametrize(
    "options", [{"transport": "inline"}, {"transport": "shared"}, {"top_n": 16}], ids=str
)
@in_a_loop
async def test_every_call_gives_what_the_blocking_one_does(local_server, options):
    with local_server.client(**options) as blocking:
        expected = await tour(blocking)
    async with connect(local_server.address, **options) as client:
        assert await tour(client) == expected
    _, shared, sparse = expected
    assert (shared > 0, sparse > 0) == (options.get("transport") != "inline", "top_n" in options)


@pytest.mark.parametrize("name", ["Client", "Sequence", "BeamSearch", "PendingStep"])
def test_it_has_every_member_of_the_blocking_class_with_the_same_parameters(name):
    def parameters(member):
        listed = inspect.signature(member).parameters.values() if callable(member) else []
        return [(each.name, each.kind, each.default) for each in listed]

    blocking, awaiting = getattr(logitd, name), getattr(logitd, f"Async{name}")
    members = [each for each in dir(blocking) if not each.startswith("_")]
    for member in members + ["__init__"] * (name == "Client"):
        assert parameters(getattr(awaiting, member)) == parameters(getattr(blocking, member))


@in_a_loop
async def test_many_tasks_share_a_client(server, client):
    async def decode(shared, seed):
        async with await shared.open(TOY.vocabulary, seed=seed, constraint=WORDS) as sequence:
            return [(await shared.step([sequence], row[None]))[0] for row in LOGITS]

    async with connect(server.address) as shared:
        outputs = await asyncio.gather(*(decode(shared, seed) for seed in range(100)))
    for seed, output in enumerate(outputs):
        alone = client.open(TOY.vocabulary, seed=seed, constraint=WORDS)
        assert output == client.step([alone] * len(LOGITS), LOGITS)


@in_a_loop
async def test_a_reply_wakes_only_the_call_that_it_answers(server, monkeypatch):
    resume, resumed = _jobs.Scheduler._resume, []
    async with connect(server.address) as client:
        sequences = await asyncio.gather(*(TOY.open(client) for _ in range(200)))
        monkeypatch.setattr(_jobs.Scheduler, "_resume", lambda *job: resumed.append(resume(*job)))
        await asyncio.gather(*(client.step([each], TOY.rows("a")) for each in sequences))
        assert len(sequences) < len(resumed) <= 2 * len(sequences)


@in_a_loop
async def test_calls_on_one_sequence_take_effect_in_the_order_of_their_start(server):
    async with connect(server.address) as client:
        sequence = await TOY.open(client, wait=False)
        await asyncio.gather(
            sequence.append(TOY.ids("a", "b")),
            client.step([sequence], TOY.rows("c")),
            sequence.rewind(2),
            client.step([sequence], TOY.rows("d")),
            sequence.close(),
        )
        assert sequence.text == "ad"
        assert code_of((await client.step([sequence], TOY.rows("e")))[0]) == "UNKNOWN_SEQUENCE"


@in_a_loop
async def test_a_follow_takes_its_turn_among_the_calls_on_the_other_sequence(server):
    async with connect(server.address) as client:
        target, drafter = await TOY.open(client), await TOY.open(client)
        await asyncio.gather(
            client.step([target], TOY.rows("a")),
            drafter.follow(target),
            target.append(TOY.ids("b")),
        )
        assert (target.text, drafter.text) == ("ab", "a")


@in_a_loop
async def test_a_compile_holds_up_no_other_sequence():
    # With a thread for each of many cores, the compiles could keep up with the opens.
    with Server("--threads", 1) as server:
        async with connect(server.address) as client:
            plain = await TOY.open(client)
            opens = [TOY.open(client, runaway(number), wait=False) for number in range(400)]
            *_, slow = await asyncio.gather(*opens)
            behind = asyncio.gather(client.step([slow], TOY.rows("a")), slow.append([1]))
            assert await plain.append(TOY.ids("a")) == "a"
            assert (await client.step([plain], TOY.rows("b")))[0].text == "b"
            assert not behind.done()
    with refused("CLOSED", "closed"):
        await behind


@in_a_loop
async def test_the_loop_runs_while_a_replica_hangs_and_the_calls_end_on_another(tmp_path):
    with Fleet(tmp_path, 2) as fleet:
        async with connect(fleet.addresses) as client:
            stepped, appended = await TOY.open(client), await TOY.open(client)
            with fleet.unanswered(client):
                calls = [
                    client.step([stepped], TOY.rows("a")),
                    appended.append(TOY.ids("b")),
                    client.open(every_byte("new").vocabulary),
                    client.buffer(1, 8),
                    client.info(),
                ]
                done, waiting = await asyncio.wait(map(asyncio.create_task, calls), timeout=0.1)
                assert not done
            await asyncio.gather(*waiting)
            assert (stepped.text, appended.text, client.statistics().moves) == ("a", "b", 1)


@in_a_loop
async def test_the_loop_waits_for_no_work_of_the_clients_threads(server):
    def slow_prompt():
        """It is read with the connection's lock held."""
        reading.set()
        in_time.append(release.wait(10))
        yield 1

    reading, release, in_time = threading.Event(), threading.Event(), []
    async with connect(server.address) as client:
        sequence = await TOY.open(client, mirostat_tau=3, temperature=1)
        opening = asyncio.create_task(client.open(TOY.vocabulary, slow_prompt()))
        await asyncio.to_thread(reading.wait)
        calls = [client.step([sequence], TOY.rows("a")), sequence.fork(), TOY.open(client)]
        done, waiting = await asyncio.wait(map(asyncio.create_task, calls), timeout=0.01)
        assert (sequence.text, sequence.checkpoints, client.statistics().rows) == ("", [], 0)
        await sequence.close()
        release.set()
        await asyncio.gather(opening, *waiting)
    assert (done, in_time) == (set(), [True])


@in_a_loop
async def test_a_hang_past_the_timeout_fails_the_calls_and_the_client_goes_on(tmp_path):
    with Fleet(tmp_path, 1) as fleet:
        async with connect(fleet.addresses, timeout=1, transport="inline") as client:
            sequence = await TOY.open(client)
            with fleet.frozen(client.replica):
                check_failed(await client.step([sequence], TOY.rows("a")), "TIMEOUT", "within 1 s")
                with refused("TIMEOUT", "within 1 s"):
                    await sequence.fork()
            await client.step([sequence], TOY.rows("b"))
            assert sequence.text == "b"


@in_a_loop
async def test_bad_input_is_named_and_the_sequence_goes_on(server, client, tmp_path):
    with refused("INVALID_ARGUMENT", "not connected"):
        await AsyncClient(server.address).info()
    with refused("UNAVAILABLE", "absent"):
        await AsyncClient(f"unix:{tmp_path}/absent").connect()
    async with connect(server.address) as own:
        sequence = await TOY.open(own)
        with refused("INVALID_ARGUMENT", "top_p"):
            await TOY.open(own, top_p=2)
        with refused("INVALID_ARGUMENT", "shape"):
            await own.step([sequence], np.zeros(3, np.float32))
        with refused("INVALID_ARGUMENT", "that this client opened"):
            await own.step([TOY.open(client)], TOY.rows("a"))
        with refused("INVALID_ARGUMENT", "has 0"):
            await sequence.rewind(1)
        assert (await own.step([sequence], TOY.rows("a")))[0].text == "a"


@in_a_loop
async def test_a_closed_client_refuses_calls_and_leaves_no_thread(server):
    before = set(threading.enumerate())
    async with connect(server.address) as client:
        sequence = await TOY.open(client, output=TOY.ids("a"))
    for call in (client.step([sequence], TOY.rows("b")), client.info(), client.connect()):
        with refused("CLOSED", "closed"):
            await call
    await sequence.close()
    assert sequence.text == "a"
    eventually(lambda: set(threading.enumerate()) <= before)
