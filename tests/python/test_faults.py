"""A hundred kills, hangs and drains, at any moment of any way of decoding, change no output."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from decoding import beam_outputs, code_of, every_byte, model_rows, noise, speculate
from fleet import Fleet
from harness import eventually
from logitd import Catalog, JsonSchema, Regex

FAULTS = 100
TOY = every_byte("true", "false", '":', "é")
WIDTH = len(TOY.pieces)
RECORD = {"type": "object", "properties": {"name": {"type": "string", "maxLength": 9}}}
SCHEMA = JsonSchema({"type": "array", "items": RECORD, "minItems": 2})
WORDS = Regex("([a-zé]{1,6} ){3,}")
CATALOG = Catalog.from_items(list(itertools.product(range(1, 5), repeat=5))[::3])


def model(outputs):
    return model_rows(outputs, WIDTH)


def constrained(client, seed):
    """With three steps in flight, from a buffer that outlives the replica which shared it."""
    settings = [{"constraint": SCHEMA, "top_p": 0.9}, {"constraint": WORDS, "mirostat_tau": 3}, {}]
    sequences = [
        client.open(TOY.vocabulary, seed=seed, frequency_penalty=0.3, wait=False, **each)
        for each in settings
    ]
    buffer, pending, results = client.buffer(9, WIDTH), [], []
    for turn in range(30):
        rows = buffer[turn % 3 * 3 :][:3]
        rows[:] = noise(3, WIDTH, [seed, turn])
        pending.append(client.submit(sequences, rows))
        if len(pending) == 3:
            results += pending.pop(0).result()
    results += [result for each in pending for result in each.result()]
    # Sparse rows give logprobs only to within the tolerance.
    return [(result.token, result.text, result.finish, code_of(result)) for result in results]


def beams(client, seed):
    searches = [
        client.open_beams(TOY.vocabulary, width=4, constraint=each, max_tokens=12, wait=False)
        for each in (CATALOG, WORDS)
    ]
    while outputs := [[seed, *each] for search in searches for each in beam_outputs(search)]:
        client.step_beams(searches, model(outputs))
    return [(b.results, b.score, b.items) for search in searches for b in search.finished]


def speculative(client, seed):
    def small_model(outputs):
        return model(outputs) + noise(1, WIDTH, seed) / 2

    target = client.open(TOY.vocabulary, seed=seed, constraint=SCHEMA, max_tokens=20, top_k=20)
    drafter, rounds = target.fork(seed=seed), []
    while target.finish is None:
        results = speculate(client, target, drafter, 3, model, small_model)
        rounds.append([result.token for result in results])
    return rounds, target.text


JOBS = list(itertools.product(range(4), [constrained, beams, speculative]))


def work(client, expected, calm_again, finished):
    for (seed, job), output in itertools.cycle(zip(JOBS, expected, strict=True)):
        assert job(client, seed) == output
        finished.append(job)
        if calm_again.is_set():
            return


def strike(fleet, client, worker, fault):
    address, moves = client.replica, client.statistics().moves
    with ExitStack() as recovery:
        if fault == "stop":
            recovery.enter_context(fleet.frozen(address))
        else:
            getattr(fleet, fault)(address)
            recovery.callback(fleet.start, address)
        eventually(lambda: client.statistics().moves > moves or worker.done())


def test_the_output_is_that_of_a_calm_run(client, tmp_path):
    expected = [job(client, seed) for seed, job in JOBS]
    chance, calm_again, finished = random.Random(1), threading.Event(), []
    transports = [{"transport": "inline"}, {"transport": "shared"}, {"top_n": 32}]
    with Fleet(tmp_path, 3) as fleet, ExitStack() as stack, ThreadPoolExecutor(3) as pool:
        clients = [stack.enter_context(fleet.client(patience=0.2, **each)) for each in transports]
        workers = [pool.submit(work, each, expected, calm_again, finished) for each in clients]
        try:
            for fault in itertools.islice(itertools.cycle(["kill", "stop", "drain"]), FAULTS):
                time.sleep(chance.uniform(0, 0.03))
                strike(fleet, *chance.choice(list(zip(clients, workers, strict=True))), fault)
        finally:
            calm_again.set()
        for worker in workers:
            worker.result()
        assert sum(each.statistics().moves for each in clients) >= FAULTS
    assert set(finished) == {constrained, beams, speculative}
