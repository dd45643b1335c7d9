"""Decodes in every way under a seeded run of faults, and checks each output against a calm run.

The seed fixes the faults, their order and their victims. Threads decide the exact moments.
"""

import argparse
import asyncio
import inspect
import itertools
import logging
import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

from decoding import beam_outputs, code_of, every_byte, model_rows, noise
from fleet import Fleet
from harness import PATIENCE_SECONDS, eventually
from interrupts import interrupt_at
from logitd import AsyncClient, Catalog, Client, Error, JsonSchema, Regex
from relay import Relay

TOY = every_byte("true", "false", '":', "é")
WIDTH = len(TOY.pieces)
RECORD = {"type": "object", "properties": {"name": {"type": "string", "maxLength": 9}}}
SCHEMA = JsonSchema({"type": "array", "items": RECORD, "minItems": 2})
WORDS = Regex("([a-zé]{1,6} ){3,}")
CATALOG = Catalog.from_items(list(itertools.product(range(1, 5), repeat=5))[::3])
PASSING = ("TIMEOUT", "UNAVAILABLE", "EXHAUSTED")
FAILED = object()


class Engine:
    """Makes one client's calls, blocking or asyncio, as a worker that outlives any fault would."""

    def __init__(self, kind, addresses, **options):
        self.addresses = addresses
        self.interrupt = None
        """If set, the next call is interrupted after that share of its course."""
        self.interrupts = self.failures = self.outputs = 0
        self._loop = asyncio.new_event_loop()
        self.client = self.persist(lambda: kind(addresses, **options))
        if kind is AsyncClient:
            self.persist(self.client.connect)

    def attempt(self, call, *handles):
        """The call's value, or FAILED. It changes those sequences or searches."""
        share, returned = self.interrupt, []
        blocks = share is not None and isinstance(self.client, Client)
        try:
            if interrupt_at(int(600 * share) if blocks else None, lambda: returned.append(call())):
                return self._note_interrupt()
            if inspect.isawaitable(returned[0]):
                return self._loop.run_until_complete(self._await(returned[0], share, handles))
        except Error as error:
            if error.code.name not in PASSING:
                raise
            self.failures += 1
            return FAILED
        finally:
            if blocks and self.interrupt is not None:
                self.interrupt = share * 0.7
        return returned[0]

    def persist(self, call, *handles):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (value := self.attempt(call, *handles)) is FAILED:
            assert time.monotonic() < deadline
        return value

    def check(self, results):
        codes = set() if results is FAILED else set(map(code_of, results))
        assert codes <= {None, "STALE", "FINISHED", *PASSING}, results
        self.failures += not codes.isdisjoint(PASSING)

    def close(self):
        self.interrupt = None
        self.persist(self.client.close)
        self._loop.close()

    async def _await(self, call, share, handles):
        task = asyncio.ensure_future(call)
        if share is not None:
            await asyncio.sleep(share / 2000)
            task.cancel()
        await asyncio.wait([task])
        if not task.cancelled():
            return task.result()
        self._note_interrupt()
        for handle in handles:
            await self._settle(handle)
        return FAILED

    async def _settle(self, handle):
        try:
            self.check(await handle.settle())
        except Error as error:
            if error.code.name not in PASSING:
                raise
            await self._settle(handle)

    def _note_interrupt(self):
        self.interrupt = None
        self.interrupts += 1
        return FAILED


def model(outputs):
    return model_rows(outputs, WIDTH)


def pipelined(engine, seed):
    """Three steps in flight: from a buffer that outlives its replica, or a reused array."""
    client, settings = engine.client, {"seed": seed, "frequency_penalty": 0.3, "max_tokens": 24}
    kinds = [{"constraint": SCHEMA, "top_p": 0.9}, {"constraint": WORDS, "mirostat_tau": 3}, {}]
    sequences = [
        engine.persist(lambda kind=kind: client.open(TOY.vocabulary, **settings, **kind))
        for kind in kinds
    ]
    buffer, array = engine.persist(lambda: client.buffer(9, WIDTH)), noise(3, WIDTH)
    while any(each.finish is None for each in sequences):
        lengths, pending = [len(each.tokens) for each in sequences], []
        while len(pending) < 3 and FAILED not in pending:
            rows = array if seed % 2 else buffer[3 * len(pending) :][:3]
            rows[:] = model([[seed, row, n + len(pending)] for row, n in enumerate(lengths)])
            pending.append(engine.attempt(lambda r=rows: client.submit(sequences, r), *sequences))
            array[:] = np.nan
        for each in pending:
            if each is not FAILED:
                engine.check(engine.persist(each.result))
        # An interrupted submit may have been made. This waits for its rows.
        for sequence in sequences if FAILED in pending else ():
            engine.persist(lambda sequence=sequence: sequence.rewind(0), sequence)
    return [(each.tokens, each.text, each.finish) for each in sequences]


def beams(engine, seed):
    client, settings = engine.client, {"width": 4, "max_tokens": 12}
    searches = [
        engine.persist(lambda c=each: client.open_beams(TOY.vocabulary, constraint=c, **settings))
        for each in (CATALOG, WORDS)
    ]
    while outputs := [[seed, *each] for search in searches for each in beam_outputs(search)]:
        rows = model(outputs)
        engine.check(engine.attempt(lambda r=rows: client.step_beams(searches, r), *searches))
        rows[:] = np.nan
    return [(b.results, b.score, b.items) for search in searches for b in search.finished]


def drafted(engine, seed):
    client, settings = engine.client, {"constraint": SCHEMA, "max_tokens": 20, "top_k": 20}
    target = engine.persist(lambda: client.open(TOY.vocabulary, seed=seed, **settings))
    drafter = engine.persist(lambda: target.fork(seed=seed))
    while target.finish is None:
        start = len(target.tokens)
        while drafter.finish is None and len(drafter.tokens) < start + 3:
            rows = model([drafter.tokens]) + noise(1, WIDTH, seed) / 2
            engine.check(engine.attempt(lambda r=rows: client.step([drafter], r), drafter))
        draft = drafter.tokens[start:]
        rows = model([drafter.tokens[: start + n] for n in range(len(draft) + 1)])
        verified = engine.attempt(lambda d=draft, r=rows: client.verify([target], [d], r), target)
        engine.check(verified if verified is FAILED else verified[0])
        rows[:] = np.nan
        engine.persist(lambda: drafter.follow(target), drafter)
    return target.tokens, target.text, drafter.text


JOBS = list(itertools.product(range(4), [pipelined, beams, drafted]))


def work(engine, expected, calm_again):
    for (seed, job), output in itertools.cycle(zip(JOBS, expected, strict=True)):
        assert job(engine, seed) == output, (job.__name__, seed)
        engine.outputs += 1
        if calm_again.is_set() and engine.outputs >= 3:
            return


class Faults:
    """Each strikes an engine's replica, and lasts until that engine has felt it."""

    KINDS = ("kill", "stall", "drain", "interrupt", "timeout", "full")

    def __init__(self, fleet, relays, chance):
        self._fleet, self._relays, self._chance = fleet, relays, chance

    def strike(self, kind, engine, worker):
        def felt():
            count = {"interrupt": engine.interrupts, "timeout": engine.failures}
            return count.get(kind, engine.client.statistics().moves)

        before, index = felt(), engine.addresses.index(engine.client.replica)
        failures = engine.failures
        with ExitStack() as recovery:
            getattr(self, kind)(recovery, engine, index)
            # The engine may have left that replica a moment ago.
            eventually(
                lambda: (
                    felt() > before
                    or worker.done()
                    or (kind == "full" and engine.failures > failures)
                    or (kind in self.KINDS[:3] and engine.client.replica != engine.addresses[index])
                )
            )

    def kill(self, recovery, _, index):
        self._fleet.kill(self._fleet.addresses[index])
        recovery.callback(self._fleet.start, self._fleet.addresses[index])

    def drain(self, recovery, _, index):
        self._fleet.drain(self._fleet.addresses[index])
        recovery.callback(self._fleet.start, self._fleet.addresses[index])

    def stall(self, recovery, _, index):
        recovery.enter_context(self._fleet.frozen(self._fleet.addresses[index]))

    def interrupt(self, _, engine, __):
        engine.interrupt = self._chance.random()

    def timeout(self, recovery, engine, _):
        for index in range(len(self._relays)):
            self.stall(recovery, engine, index)

    def full(self, recovery, *_):
        refuses_commands = self._chance.random() < 0.5
        for relay in self._relays:
            relay.refuses_row, relay.refuses_commands = lambda _: True, refuses_commands
            recovery.callback(vars(relay).update, refuses_row=None, refuses_commands=False)


def run(folder, faults, seed):
    """Raises at the first output that differs. Returns counts of what happened."""
    chance, calm_again, counts = random.Random(seed), threading.Event(), Counter()
    timing = {"timeout": 0.5, "patience": 0.2}
    with Fleet(folder, 3) as fleet, ExitStack() as stack:
        calm = Engine(Client, fleet.addresses, timeout=PATIENCE_SECONDS, transport="inline")
        expected = [job(calm, each) for each, job in JOBS]
        calm.close()
        relays = [stack.enter_context(Relay(each)) for each in fleet.addresses]
        relayed = [relay.address for relay in relays]
        engines = [
            Engine(Client, fleet.addresses, transport="shared", **timing),
            Engine(AsyncClient, fleet.addresses, **timing),
            Engine(Client, relayed, top_n=32, **timing),
            Engine(AsyncClient, relayed, **timing),
        ]
        for engine in engines:
            stack.callback(engine.close)
        pool = stack.enter_context(ThreadPoolExecutor(len(engines)))
        workers = {each: pool.submit(work, each, expected, calm_again) for each in engines}
        stack.callback(calm_again.set)
        striker = Faults(fleet, relays, chance)
        for kind in itertools.islice(itertools.cycle(Faults.KINDS), faults):
            time.sleep(chance.uniform(0, 0.03))
            engine = chance.choice(engines[2:] if kind == "full" else engines)
            striker.strike(kind, engine, workers[engine])
            counts[kind] += 1
            if any(worker.done() for worker in workers.values()):
                break
        calm_again.set()
        for engine, worker in workers.items():
            worker.result()
            counts["moves"] += engine.client.statistics().moves
            counts["interrupted calls"] += engine.interrupts
            counts["failed calls"] += engine.failures
            counts["identical outputs"] += engine.outputs
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        for name, count in run(folder, options.faults, options.seed).items():
            print(f"{count:7} {name}")


if __name__ == "__main__":
    main()
