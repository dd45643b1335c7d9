"""Cancelling a call of the asyncio client loses no token, and draws none twice."""

import asyncio
import random
import threading

import numpy as np
import pytest

from awaiting import connect, in_a_loop
from decoding import beam_outputs, code_of, every_byte, model_rows, refused, search_to_the_end
from fleet import Fleet
from harness import MonitoredServer, eventually

pytestmark = pytest.mark.service_only

TOY = every_byte()
WIDTH = len(TOY.pieces)


async def cancel(call, after=0):
    """Starts the call, cancels it after those seconds unless it has ended, and returns its task."""
    task = asyncio.create_task(call)
    await asyncio.sleep(after)
    task.cancel()
    await asyncio.wait([task])
    return task


@in_a_loop
async def test_a_cancelled_step_is_not_repeated_blindly_and_its_results_are_kept(server):
    async with connect(server.address) as client:
        one, other = await TOY.open(client), await TOY.open(client)
        await cancel(client.step([one, other, one], TOY.rows("a", "b", "c")))
        retries = client.step([one], TOY.rows("a")), one.fork(), client.masks([one]), one.rewind(1)
        for retry in retries:
            with refused("INVALID_ARGUMENT", r"cancelled.*settle\(\)"):
                await retry
        await cancel(one.settle())
        assert [each.text for each in await one.settle()] == ["a", "c"]
        assert [each.text for each in await other.settle()] == ["b"]
        assert await one.settle() == []
        await client.step([one, other], TOY.rows("d", "e"))
        assert (one.text, other.text) == ("acd", "be")


@pytest.mark.parametrize("turns", range(4))
@in_a_loop
async def test_a_cancellation_counts_before_its_task_has_run_again(server, turns):
    async with connect(server.address) as client:
        sequence = await TOY.open(client)
        task = asyncio.create_task(client.step([sequence], TOY.rows("a")))
        await asyncio.sleep(0)
        # Holds up the loop, so that each of its next turns takes the answer nearer to the task.
        eventually(lambda: sequence.tokens)
        for _ in range(turns):
            await asyncio.sleep(0)
        if task.cancel():
            task.cancel()
            with refused("INVALID_ARGUMENT", r"cancelled.*settle\(\)"):
                await client.step([sequence], TOY.rows("a"))
            results = await sequence.settle()
        else:
            results = task.result()
        assert [each.text for each in results] == [sequence.text] == ["a"]
        assert await sequence.settle() == []


def test_an_answer_that_comes_after_the_loop_has_closed_logs_nothing(tmp_path, caplog):
    loop = asyncio.new_event_loop()
    with Fleet(tmp_path, 1) as fleet:
        client = loop.run_until_complete(connect(fleet.addresses, transport="inline").connect())
        sequence = loop.run_until_complete(TOY.open(client))
        with fleet.frozen(client.replica):
            loop.run_until_complete(cancel(client.step([sequence], TOY.rows("a"))))
            loop.close()
        assert [each.text for each in asyncio.run(sequence.settle())] == ["a"]
        asyncio.run(client.close())
    assert caplog.records == []


@pytest.mark.parametrize("call", ["step", "submit"])
@in_a_loop
async def test_a_sequence_goes_on_from_a_cancelled_row_that_failed(server, call):
    async with connect(server.address) as client:
        sequence = await TOY.open(client)
        await cancel(getattr(client, call)([sequence], TOY.rows("a") * np.nan))
        assert list(map(code_of, await sequence.settle())) == ["BAD_LOGITS"]
        assert (await client.step([sequence], TOY.rows("b")))[0].text == "b"


@in_a_loop
async def test_a_failure_that_a_cancelled_wait_missed_still_makes_later_rows_stale(tmp_path):
    with Fleet(tmp_path, 1) as fleet:
        async with connect(fleet.addresses, transport="inline") as client:
            sequence = await TOY.open(client)
            with fleet.frozen(client.replica):
                failing = await client.submit([sequence], TOY.rows("a") * np.nan)
                assert (await cancel(failing.result())).cancelled()
            await client.masks([sequence])
            later = await client.submit([sequence], TOY.rows("b"))
            results = await failing.result() + await later.result()
            assert list(map(code_of, results)) == ["BAD_LOGITS", "STALE"]
            assert (await client.step([sequence], TOY.rows("c")))[0].text == "c"


@in_a_loop
async def test_a_cancelled_command_is_carried_out_whole_or_its_refusal_is_raised(server):
    async with connect(server.address) as client:
        sequence = await TOY.open(client)
        await cancel(sequence.append(TOY.ids(*"abc")))
        await sequence.settle()
        await cancel(sequence.rewind(1))
        assert (await sequence.settle(), sequence.text) == ([], "ab")
        await cancel(sequence.rewind(3))
        with refused("INVALID_ARGUMENT", "has 2"):
            await sequence.settle()
        assert await sequence.append(TOY.ids("d")) == "d"


@in_a_loop
async def test_a_search_whose_every_step_is_cancelled_finds_the_same_beams(server, client):
    calm = client.open_beams(TOY.vocabulary, width=3, max_tokens=5)
    expected = [step.tokens.tolist() for (step,) in search_to_the_end(client, [calm], WIDTH)]
    async with connect(server.address) as cancelling:
        search, steps = await cancelling.open_beams(TOY.vocabulary, width=3, max_tokens=5), []
        while search.running:
            await cancel(cancelling.step_beams([search], model_rows(beam_outputs(search), WIDTH)))
            steps += await search.settle()
    assert [step.tokens.tolist() for step in steps] == expected


@in_a_loop
async def test_a_cancelled_connect_open_fork_or_task_leaves_nothing_in_the_service():
    async def decode(client, opened):
        async with await TOY.open(client) as sequence:
            opened.set_result(sequence)
            while True:
                await client.step([sequence], TOY.rows("a"))

    with MonitoredServer() as server:
        before = set(threading.enumerate())
        assert (await cancel(connect(server.address).connect())).cancelled()
        eventually(lambda: set(threading.enumerate()) <= before)
        async with connect(server.address) as client:
            kept, opened = await TOY.open(client), asyncio.Future()
            task = asyncio.create_task(decode(client, opened))
            await opened
            task.cancel()
            ended = [await cancel(TOY.open(client)), await cancel(kept.fork()), task]
            await opened.result().settle()
            await client.masks([kept])
            assert all(each.cancelled() for each in ended)
            eventually(lambda: server.metrics()["logitd_sequences"] == 1)


@pytest.mark.parametrize("options", [{"transport": "shared"}, {"top_n": 8}], ids=str)
@in_a_loop
async def test_cancellations_at_any_moment_and_failovers_change_no_output(
    client, tmp_path, options
):
    length, cancelled = 60, []

    async def decode(rough, seed):
        chance = random.Random(seed)
        sequence, text = await rough.open(TOY.vocabulary, seed=seed, max_tokens=length), ""
        while sequence.finish is None:
            call = rough.step([sequence], model_rows([sequence.tokens], WIDTH))
            if (delay := chance.choice([None, 0, 1e-4, 1e-3, 1e-2])) is None:
                (result,) = await call
            else:
                task = await cancel(call, delay * chance.random())
                (result,) = await sequence.settle() if task.cancelled() else task.result()
                cancelled.append(task.cancelled())
            text += result.text
            if seed == 0 and len(sequence.tokens) in (5, 10):
                fleet.kill(rough.replica)
        return sequence.tokens, text

    with Fleet(tmp_path, 3) as fleet:
        async with connect(fleet.addresses, **options) as rough:
            outputs = await asyncio.gather(*(decode(rough, seed) for seed in range(6)))
            assert rough.statistics().moves == 2
    assert any(cancelled)
    for seed, output in enumerate(outputs):
        calm = client.open(TOY.vocabulary, seed=seed, max_tokens=length)
        while calm.finish is None:
            client.step([calm], model_rows([calm.tokens], WIDTH))
        assert output == (calm.tokens, calm.text)
