"""What a step on a GPU waits for, and what it leaves there."""

import asyncio
import signal
from contextlib import suppress

import gpu
import numpy as np
import pytest
import torch
from gpu import on_gpu
from twins import assert_same, tokens_of

import logitd
import logitd_cuda
from awaiting import connect, in_a_loop
from decoding import check_failed, code_of, every_byte, noise, refused
from fleet import Fleet, FullReplica
from harness import PATIENCE_SECONDS, eventually

TOY = every_byte()
WIDTH = len(TOY.pieces)
LETTERS = logitd.Regex("([a-m][n-z])+")
PENALISED = {"frequency_penalty": 2.0, "top_k": 20}
NEEDS_CPU = {"typical_p": 0.9}


def open_each(client, *kinds):
    return [client.open(TOY.vocabulary, seed=seed, **kind) for seed, kind in enumerate(kinds)]


def on_cpu(client, kinds, steps):
    sequences = open_each(client, *kinds)
    return [client.step(sequences, logits) for logits in steps]


def rows(count, steps):
    return [noise(count, WIDTH, seed) for seed in range(steps)]


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path, 2) as started:
        yield started


def test_a_submit_does_not_wait_for_the_stream_and_reads_the_logits_in_its_order(client):
    kinds, steps = [{}, PENALISED, NEEDS_CPU], rows(3, 4)
    sequences, logits, sources = (
        open_each(client, *kinds),
        on_gpu(steps[0]),
        on_gpu(np.stack(steps)),
    )
    pending = [client.submit(sequences, logits)]
    pending[0].result()
    with gpu.held():
        for source in sources[1:]:
            gpu.copy(logits, source)
            pending.append(client.submit(sequences, logits))
        assert not any(each.done() for each in pending[1:])
    for ours, theirs in zip(pending, on_cpu(client, kinds, steps), strict=True):
        assert (ours.tokens.dtype, ours.tokens.is_cuda) == (torch.int64, True)
        assert ours.tokens.tolist() == tokens_of(theirs)
        assert_same(ours.result(), theirs)
    assert client.statistics().drawn_rows == 8


def test_tokens_are_ordered_on_the_stream_that_asks_for_them(client):
    sequences, logits, seen = open_each(client, {}, {}), on_gpu(noise(2, WIDTH)), on_gpu([-1, -1])
    client.step(sequences, logits)
    first, second = torch.cuda.Stream(), torch.cuda.Stream()
    with torch.cuda.stream(first), gpu.held():
        pending = client.submit(sequences, logits)
        with torch.cuda.stream(second):
            gpu.copy(seen, pending.tokens)
    assert seen.tolist() == tokens_of(pending.result())


def test_unconstrained_rows_and_forks_do_not_wait_for_a_stopped_service(fleet, client):
    kinds = [{}, PENALISED, {"min_tokens": 3, "allowed_token_ids": range(9), "ignore_eos": True}]
    steps = rows(4, 6)
    with fleet.client() as ours:
        sequences = open_each(ours, *kinds)
        sequences.append(sequences[1].fork(seed=3))
        with fleet.frozen(ours.replica):
            pending = [ours.submit(sequences, on_gpu(logits)) for logits in steps]
            tokens = [each.tokens.tolist() for each in pending]
        expected = on_cpu(client, [*kinds, PENALISED], steps)
        assert tokens == list(map(tokens_of, expected))
        assert_same([each.result() for each in pending], expected)


def test_a_constrained_row_needs_only_the_answer_to_the_row_before(fleet, client):
    kinds, steps = [{"constraint": LETTERS, "min_tokens": 9}], rows(1, 3)
    with fleet.client() as ours:
        sequences = open_each(ours, *kinds)
        for logits, expected in zip(steps, on_cpu(client, kinds, steps), strict=True):
            with fleet.frozen(ours.replica):
                pending = ours.submit(sequences, on_gpu(logits))
                assert pending.tokens.tolist() == tokens_of(expected)
            assert_same(pending.result(), expected)


@pytest.mark.parametrize("kind", [{}, NEEDS_CPU])
def test_rows_on_the_gpu_outlive_their_replica(fleet, client, kind):
    kinds, steps = [kind, PENALISED, {"constraint": LETTERS, "min_tokens": 9}], rows(3, 4)
    with fleet.client() as ours:
        sequences, logits = open_each(ours, *kinds), list(map(on_gpu, steps))
        results = [ours.step(sequences, logits[0])]
        with gpu.held():
            pending = ours.submit(sequences, logits[1])
            fleet.kill(ours.replica)
            eventually(lambda: ours.statistics().moves)
        results += [pending.result(), *(ours.step(sequences, each) for each in logits[2:])]
        assert_same(results, on_cpu(client, kinds, steps))


def test_drawn_rows_that_were_never_answered_are_sent_again_as_they_are(fleet, client):
    kinds, steps = [{"logprobs": 3, "max_kept": 5}, PENALISED], rows(2, 3)
    with fleet.client() as ours:
        sequences = open_each(ours, *kinds)
        with fleet.unanswered(ours):
            sent = ours.statistics().sent_bytes
            pending = [ours.submit(sequences, on_gpu(logits)) for logits in steps]
            eventually(lambda: ours.statistics().sent_bytes > sent)
        assert_same([each.result() for each in pending], on_cpu(client, kinds, steps))
        assert (ours.statistics().drawn_rows, ours.statistics().shared_rows) == (6, 0)


def test_drawn_rows_that_find_no_room_are_sent_again(server, client):
    steps = rows(1, 2)
    with (
        FullReplica(server) as full,
        logitd.Client(full.address, patience=PATIENCE_SECONDS) as ours,
    ):
        sequences, full.steps = open_each(ours, PENALISED), 2
        pending = [ours.submit(sequences, on_gpu(logits)) for logits in steps]
        assert_same([each.result() for each in pending], on_cpu(client, [PENALISED], steps))
        assert ours.statistics().resent_rows >= 1


def test_a_row_that_fails_has_the_cpus_error_and_a_valid_id_and_ends_only_its_sequence(client):
    kinds, steps = [PENALISED, {"constraint": LETTERS}, {}, {}], rows(4, 3)
    steps[0][0, 77], steps[0][1], steps[0][2, 5] = np.nan, -np.inf, np.inf
    sequences = open_each(client, *kinds)
    first, behind = (client.submit(sequences, on_gpu(logits)) for logits in steps[:2])
    assert first.result() == on_cpu(client, kinds, steps[:1])[0]
    assert list(map(code_of, first.result())) == [
        "BAD_LOGITS",
        "NOTHING_ALLOWED",
        "BAD_LOGITS",
        None,
    ]
    assert list(map(code_of, behind.result())) == ["STALE"] * 3 + [None]
    assert all(0 <= token < WIDTH for each in (first, behind) for token in each.tokens.tolist())
    again = client.step(sequences[:3], on_gpu(steps[2][:3]))
    assert_same([again], on_cpu(client, kinds[:3], [steps[2][:3]]))


def test_the_service_names_the_cause_for_a_row_that_cannot_be_drawn(client):
    finished, plain = open_each(client, {"max_tokens": 1, "constraint": LETTERS}, {})
    bad = client.open(TOY.vocabulary, top_p=7, wait=False)
    logits = on_gpu(noise(1, WIDTH))
    client.step([finished], logits)
    check_failed(client.step([finished], logits), "FINISHED", "finished")
    check_failed(client.step([bad], logits), "INVALID_ARGUMENT", "top_p")
    check_failed(client.step([plain], logits[:, :9]), "INVALID_ARGUMENT", str(WIDTH))
    assert client.step([], logits[:0]) == []


def test_a_step_that_times_out_on_the_gpu_leaves_no_token_behind(server, client):
    steps = rows(1, 3)
    with server.client(timeout=2) as ours:
        (sequence,), logits = open_each(ours, PENALISED), list(map(on_gpu, steps))
        while ours.step([sequence], logits[0])[0].error:
            pass
        with gpu.held():
            check_failed(ours.step([sequence], logits[1]), "TIMEOUT", "2 s")
        while (results := ours.step([sequence], logits[2]))[0].error:
            pass
    assert_same(results, on_cpu(client, [PENALISED], steps[::2])[1])


def test_an_interrupted_step_is_whole_or_not_at_all(client):
    kinds = [PENALISED, {"constraint": LETTERS, "min_tokens": 99}, NEEDS_CPU]
    kinds, steps = [kind | {"ignore_eos": True} for kind in kinds[::2]] + kinds[1:2], rows(3, 25)
    sequences, logits = open_each(client, *kinds), list(map(on_gpu, steps))
    delays, interruptions = np.random.default_rng(0), []

    def interrupt(*_):
        if armed:
            interruptions.append(None)
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        longest = 0.001
        while (length := len(sequences[0].tokens)) < len(steps):
            with suppress(KeyboardInterrupt):
                armed = True
                signal.setitimer(signal.ITIMER_REAL, delays.uniform(1e-5, longest))
                client.step(sequences, logits[length])
                armed = False
            signal.setitimer(signal.ITIMER_REAL, 0)
            (length_now,) = {len(each.tokens) for each in sequences}
            longest *= 2 if length_now == length else 0.4
    finally:
        armed = False
        signal.signal(signal.SIGALRM, before)
    assert interruptions
    expected = np.transpose(list(map(tokens_of, on_cpu(client, kinds, steps))))
    assert [each.tokens for each in sequences] == expected.tolist()


@pytest.mark.parametrize("kind", [{}, NEEDS_CPU])
@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[:3, 1 : WIDTH + 1],
        lambda x: x[::2, :WIDTH][:3],
        lambda x: x[:3, ::2],
        lambda x: x[:WIDTH, :3].T,
        lambda x: x[0, :WIDTH].expand(3, WIDTH),
    ],
)
def test_any_view_of_a_tensor_will_do(client, view, kind):
    whole = torch.tensor(noise(WIDTH, 2 * WIDTH)).bfloat16()
    results = client.step(open_each(client, kind, {}, kind), view(on_gpu(whole)))
    assert_same([results], on_cpu(client, [kind, {}, kind], [view(whole)]))


@pytest.mark.parametrize(("length", "drawn"), [(64, 65), (65, 0)])
def test_a_constrained_draft_travels_only_past_64_tokens(client, length, drawn):
    draft = TOY.ids(*("az" * 40)[:length])
    logits = np.concatenate([TOY.favouring(TOY.pieces[token]) for token in [*draft, draft[-2]]])
    (results,) = client.verify([TOY.open(client, LETTERS)], [draft], on_gpu(logits))
    assert tokens_of(results) == [*draft, draft[-2]]
    assert client.statistics().drawn_rows == drawn


def test_only_rows_that_depend_on_an_unnamed_token_of_their_batch_travel(client):
    kinds, logits = [{}, PENALISED, {"constraint": LETTERS}], noise(6, WIDTH)
    pending = client.submit(open_each(client, *kinds) * 2, on_gpu(logits))
    expected = client.step(open_each(client, *kinds) * 2, logits)
    assert pending.tokens.tolist() == tokens_of(expected)
    assert client.statistics().drawn_rows == 2


def test_tokens_work_for_logits_on_the_cpu(client):
    logits = noise(2, WIDTH)
    logits[1] = np.nan
    for given, kind in ((logits, np.ndarray), (torch.tensor(logits), torch.Tensor)):
        pending = client.submit(open_each(client, {}, {}), given)
        assert type(pending.tokens) is kind
        assert pending.tokens.tolist() == [pending.result()[0].token, 0]


@pytest.mark.parametrize("transport", ["inline", "shared"])
def test_beams_travel(local_server, transport):
    with local_server.client(transport=transport) as client:
        searches = [client.open_beams(TOY.vocabulary, width=3, max_tokens=4) for _ in range(2)]
        while running := searches[0].running:
            logits = noise(running, WIDTH, len(searches[0].finished) + running)
            client.step_beams(searches[:1], on_gpu(logits))
            client.step_beams(searches[1:], logits)
    ours, theirs = ([(beam.tokens, beam.score) for beam in each.finished] for each in searches)
    assert ours == theirs != []


@pytest.mark.parametrize("kind", [{}, {"dry_multiplier": 0.8, "top_k": 4}])
def test_with_top_n_constraints_and_plain_temperature_cause_no_resend(server, client, kind):
    kinds = [kind | each for each in ({}, PENALISED, {"constraint": LETTERS, "min_tokens": 9})]
    steps = rows(3, 6)
    with server.client(top_n=32) as ours:
        sequences = open_each(ours, *kinds)
        results = [ours.step(sequences, on_gpu(logits)) for logits in steps]
        statistics = ours.statistics()
    assert_same(results, on_cpu(client, kinds, steps), ranks=not kind)
    assert statistics.resent_rows == 0
    assert (statistics.sparse_rows if kind else statistics.drawn_rows) == 18


def test_a_sparse_row_that_settles_nothing_is_sent_again_from_the_gpus_copy(server, client):
    kinds, steps = [{"mirostat_tau": 9.0}], rows(1, 2)
    with server.client(top_n=2) as ours:
        sequences, logits, zeros = open_each(ours, *kinds), on_gpu(steps[1]), on_gpu(0 * steps[1])
        ours.step(sequences, on_gpu(steps[0]))
        with gpu.held():
            pending = ours.submit(sequences, logits)
            gpu.copy(logits, zeros)
        assert_same(pending.result(), on_cpu(client, kinds, steps)[1])
        assert ours.statistics().resent_rows == 2


@gpu.only_emulated
@pytest.mark.parametrize("transport", ["inline", "shared"])
def test_buffers_and_regions_are_pinned_while_they_last(local_server, transport):
    pinned, holdings = gpu.driver.cuda_double_pinned_ranges, gpu.driver.cuda_double_holdings
    before = pinned(), holdings()
    with local_server.client(transport=transport) as client:
        buffer = client.buffer(2, WIDTH, torch.float16)[1:]
        assert pinned() == before[0] + 1
        del buffer
        eventually(lambda: pinned() == before[0])
        client.step(open_each(client, NEEDS_CPU, PENALISED), on_gpu(noise(2, WIDTH)))
        assert pinned() - before[0] == client.statistics().shared_rows == (transport == "shared")
    eventually(lambda: (pinned(), holdings()) == before)


@gpu.only_emulated
def test_a_step_that_the_driver_refuses_changes_nothing(client):
    kinds, steps = [PENALISED, NEEDS_CPU, {"constraint": LETTERS}], rows(3, 2)
    sequences, expected = open_each(client, *kinds), on_cpu(client, kinds, steps)
    client.step(sequences, on_gpu(steps[0]))
    for calls in range(5):
        gpu.driver.cuda_double_fail_after(calls)
        with refused("EXHAUSTED", "out of memory"):
            client.step(sequences, on_gpu(steps[1]))
    assert_same(client.step(sequences, on_gpu(steps[1])), expected[1])


@pytest.mark.parametrize("dtype", [torch.int64, torch.int32])
def test_a_graph_is_replayed_in_place_of_a_launch(client, dtype):
    kinds, steps = [PENALISED, {"constraint": LETTERS, "min_tokens": 9}, NEEDS_CPU], rows(3, 3)
    source, logits = on_gpu(steps[0]), on_gpu(noise(4, WIDTH, 9))
    graph, tokens = torch.cuda.CUDAGraph(), on_gpu([[-1]] * 4, dtype)
    with torch.cuda.graph(graph):
        gpu.copy(logits, source)
        client.capture(graph, 4, WIDTH)
    sequences = open_each(client, *kinds)
    for new, expected in zip(steps, on_cpu(client, kinds, steps), strict=True):
        source.copy_(on_gpu(new))
        pending = client.submit(sequences, logits[:3], graph=graph, tokens=tokens)
        assert pending.tokens.data_ptr() == tokens.data_ptr()
        assert tokens.view(-1).tolist() == [*tokens_of(expected), -1]
        assert_same(pending.result(), expected)
    with refused("INVALID_ARGUMENT", "captured for 4"):
        client.submit(sequences * 2, on_gpu(noise(6, WIDTH)), graph=graph)
    assert [len(each.tokens) for each in sequences] == [3] * 3


def test_a_wrong_graph_or_tensor_of_tokens_is_refused(client):
    sequences, logits = open_each(client, {}, {}), on_gpu(noise(2, 2 * WIDTH))
    cases = {
        "no draw that this client captured": {"graph": torch.cuda.CUDAGraph()},
        "CUDAGraph": {"graph": "graph"},
        "int64 or int32": {"tokens": on_gpu([0.0, 0.0])},
        "room for 2": {"tokens": on_gpu([0])},
        "contiguous": {"tokens": on_gpu([0] * 4)[::2]},
        "PyTorch tensors": {"tokens": [0, 0]},
    }
    for match, options in cases.items():
        with refused("INVALID_ARGUMENT", match):
            client.submit(sequences, logits, **options)
    with refused("INVALID_ARGUMENT", "rows are contiguous"):
        client.submit(sequences, logits[:, ::2], graph=torch.cuda.CUDAGraph())
    with refused("INVALID_ARGUMENT", "not being captured"):
        client.capture(torch.cuda.CUDAGraph(), 2, WIDTH)
    assert not any(each.error for each in client.step(sequences, logits))


@in_a_loop
async def test_the_asyncio_client_draws_there_too_and_a_cancelled_step_goes_on(server, client):
    kinds, steps = [PENALISED, {"constraint": LETTERS, "min_tokens": 9}, NEEDS_CPU], rows(3, 3)
    expected, logits = on_cpu(client, kinds, steps), list(map(on_gpu, steps))
    async with connect(server.address) as ours:
        sequences = [await ours.open(TOY.vocabulary, seed=n, **k) for n, k in enumerate(kinds)]
        pending = await ours.submit(sequences, logits[0])
        assert (await pending.wait_for_tokens()).tolist() == tokens_of(expected[0])
        with gpu.held():
            pending = await ours.submit(sequences, logits[1])
            # It has to wait for a mask, and so reads its logits only after the caller has left.
            waiting = asyncio.ensure_future(ours.step(sequences, logits[2]))
            await asyncio.sleep(0)
            waiting.cancel()
            gpu.copy(logits[2], logits[0])
        assert_same(await pending.result(), expected[1])
        await asyncio.wait([waiting])
        assert_same([(await each.settle())[0] for each in sequences], expected[2])
        assert ours.statistics().drawn_rows >= 6


@in_a_loop
async def test_a_graph_is_not_replayed_after_its_step_was_cancelled(server):
    logits, graph = on_gpu(noise(1, WIDTH)), torch.cuda.CUDAGraph()
    async with connect(server.address) as ours:
        with torch.cuda.graph(graph):
            ours.capture(graph, 1, WIDTH)
        sequence = await ours.open(TOY.vocabulary, constraint=LETTERS)
        await (await ours.submit([sequence], logits, graph=graph)).result()
        with gpu.held():
            await ours.submit([sequence], logits, graph=graph)
            waiting = asyncio.ensure_future(ours.submit([sequence], logits, graph=graph))
            await asyncio.sleep(0)
            waiting.cancel()
        await asyncio.wait([waiting])
        with refused("CANCELLED", "graph"):
            await sequence.settle()
        await sequence.rewind(0)
        assert (len(sequence.tokens), ours.statistics().drawn_rows) == (2, 2)


@pytest.mark.skipif(torch.cuda.device_count() == 1, reason="it takes two GPUs, or the double")
def test_a_sequence_may_change_its_gpu(client, monkeypatch):
    kinds, steps = [{}, PENALISED, {"constraint": LETTERS, "min_tokens": 9}], rows(3, 6)
    sequences, pending = open_each(client, *kinds), []
    if gpu.EMULATED:
        monkeypatch.setattr(logitd_cuda, "Sampler", lambda _, real=logitd_cuda.Sampler: real(0))
    for index, logits in enumerate(steps):
        with gpu.using(index // 2 % 2):
            pending.append(client.submit(sequences, on_gpu(logits)))
    expected = on_cpu(client, kinds, steps)
    assert [each.tokens.tolist() for each in pending] == list(map(tokens_of, expected))
    assert_same([each.result() for each in pending], expected)
    assert client.statistics().drawn_rows == 18


def test_an_advance_between_draws_reaches_the_gpus_penalties(client):
    def play(place):
        sequence = client.open(logitd.Vocabulary.of_size(50), seed=1, frequency_penalty=2)
        logits, out = noise(1, 50), torch.zeros((1, 2), dtype=torch.int32)
        for _ in range(4):
            client.submit([sequence], place(logits))
            client.advance([sequence], [int(logits.argmax())], out=out)
        return sequence.tokens, out.tolist()

    assert play(on_gpu) == play(lambda logits: logits)
    assert client.statistics().drawn_rows == 4
