"""Keeps a connection on a replica that works. docs/guides/failover.md has the rules.

One thread watches the link, and when that is lost finds another and restores the session there.
Callers go on queueing steps meanwhile, and notice only a pause.
"""

from __future__ import annotations

import logging
import math
import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from logitd._connection import Connection
from logitd._link import Link
from logitd._logits import Logits, Place
from logitd._replicas import Replica, Replicas
from logitd._tickets import fetch
from logitd.errors import Error, ErrorCode
from logitd.security import Credentials

_FIRST_BACKOFF_SECONDS = 0.02
_LONGEST_BACKOFF_SECONDS = 2
_MOST_PATIENCE_DOUBLINGS = 3
_CHECKS_IN_PATIENCE = 4
# A stream that has just moved stays put when a new open is refused, lest a full fleet thrash.
_SETTLING_SECONDS = 10
# Closing waits this long for the thread, which may be held up in a name lookup or a dial.
_PARTING_SECONDS = 1
# Where replicas fail in different ways, these say the most about why.
_TELLING_CODES = (
    ErrorCode.UNAUTHENTICATED,
    ErrorCode.TIMEOUT,
    ErrorCode.INVALID_ARGUMENT,
    ErrorCode.EXHAUSTED,
)

_log = logging.getLogger("logitd")
# Of its own, since workers seed the module's generator alike.
_jitter = random.SystemRandom()


@dataclass(frozen=True)
class Timing:
    """In seconds, as `Client` describes them."""

    timeout: float
    patience: float
    rebalance: float | None


class Failover:
    def __init__(
        self, addresses: list[str], credentials: Credentials, timing: Timing, sparse: bool
    ) -> None:
        self._replicas, self._credentials, self._timing = Replicas(addresses), credentials, timing
        # Since the session last caught up: the links and dials that failed, and those by silence.
        self._failures = self._silences = 0
        self._settled_at = 0.0
        self._schedule_rebalance()
        self.connection = Connection(self._first_link(), timing.timeout, timing.patience, sparse)
        self._failures = self._silences = 0
        self._describe_fleet()
        self._thread = threading.Thread(target=self._run, name="logitd failover", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """In a forked child it does nothing, since the stream is the parent's."""
        if not self.connection.is_inherited():
            self.connection.end(Error(ErrorCode.CLOSED, "the client is closed"))
            self._thread.join(_PARTING_SECONDS)

    def _first_link(self) -> Link:
        """Fails at once where no replica is even slow: that is more likely a wrong address."""
        deadline = time.monotonic() + self._timing.timeout
        while True:
            errors = self._replicas.resolve()
            for replica in self._replicas.in_order():
                self._credentials.check_replica(replica)
            for replica in self._replicas.in_order():
                try:
                    return self._dial(replica, deadline - time.monotonic())
                except Error as error:
                    self._note_failure(replica, error)
                    errors.append(error)
            codes = {error.code for error in errors}
            if ErrorCode.TIMEOUT not in codes or time.monotonic() >= deadline:
                code = next((each for each in _TELLING_CODES if each in codes), errors[0].code)
                raise Error(code, "; ".join(map(str, errors)))

    def _run(self) -> None:
        connection = self.connection
        try:
            while True:
                link = self._serve()
                connection.link.close()
                link = link or self._next_link()
                if link is None:
                    return
                self._restore(link)
        except BaseException as error:
            connection.end(Error(ErrorCode.UNAVAILABLE, f"the failover broke down: {error!r}"))
            raise
        finally:
            connection.link.close()

    def _serve(self) -> Link | None:
        """Returns once the link is lost; or with a better one, for which it was dropped."""
        connection, link = self.connection, self.connection.link
        while self._watch(lambda: time.monotonic() >= self._rebalance_at):
            self._schedule_rebalance()
            if better := self._better_link():
                connection.drop(link, Error(ErrorCode.UNAVAILABLE, "rebalancing"))
                return better
        if link.failure is not None and not connection.has_ended():
            _log.warning("%s; moving its sequences", link.failure)
            self._note_failure(link.replica, link.failure)
        return None

    def _watch(self, done: Callable[[], object]) -> bool:
        """Waits for that, or returns False at the link's loss. A link that falls silent is lost.

        It counts checks and not time, so that a pause of this process is not taken for a hang.
        """
        connection, link, state = self.connection, self.connection.link, self.connection.state
        silent_checks = 0
        with connection.lock:
            while True:
                replies, patience = connection.replies, self._patience()
                pause = patience / _CHECKS_IN_PATIENCE
                if connection.changed.wait_for(lambda: link.failure or done(), pause):
                    return link.failure is None
                self._describe_fleet()
                silent = connection.replies == replies and state.expects_reply()
                silent_checks = silent_checks + 1 if silent else 0
                if silent_checks == 1:
                    # A healthy replica answers this at once, whatever it is compiling.
                    state.sendable().add_ping()
                    connection.wake_writer()
                elif silent_checks > _CHECKS_IN_PATIENCE:
                    message = f"logitd at {link.replica.address} was silent for {patience:g} s"
                    connection.drop(link, Error(ErrorCode.TIMEOUT, message))

    def _better_link(self) -> Link | None:
        self._replicas.resolve()
        state = self.connection.state
        for replica in self._replicas.better_than(self.connection.link.replica):
            with suppress(Error):
                link = self._dial(replica)
                with self.connection.lock:
                    if state.can_move_to(link.info):
                        return link
                link.close()
        return None

    def _next_link(self) -> Link | None:
        """Tries until a replica answers, or the connection ends."""
        while self._back_off():
            errors = self._replicas.resolve()
            replica = self._replicas.in_order()[0]
            try:
                return self._dial(replica)
            except Error as error:
                self._note_failure(replica, error)
                self.connection.trouble = Error(error.code, "; ".join(map(str, [*errors, error])))
        return None

    def _back_off(self) -> bool:
        """Pauses after each round of failures. Returns whether the connection goes on."""
        connection = self.connection
        rounds, within_round = divmod(self._failures - 1, len(self._replicas))
        with connection.lock:
            if rounds > 0 and within_round == 0:
                pause = _FIRST_BACKOFF_SECONDS * 2 ** min(rounds - 1, 16)
                # A call that starts during the pause must have time left for a try.
                pause = min(pause, _LONGEST_BACKOFF_SECONDS, self._timing.timeout / 4)
                connection.changed.wait_for(connection.has_ended, pause * _jitter.uniform(0.5, 1))
        return not connection.has_ended()

    def _restore(self, link: Link) -> None:
        connection, state = self.connection, self.connection.state
        with connection.lock:
            if connection.has_ended():
                link.close()
                return
            self._settled_at = time.monotonic() + _SETTLING_SECONDS
            self._describe_fleet()
            state.prepare(link.info.limits)
            connection.attach(link)
            while self._watch(lambda: not state.expects_reply()):
                if (logits := state.next_oversized()) is None:
                    connection.resume()
                    break
                self._share(logits)
            if self._watch(state.has_caught_up):
                _log.info("moved to logitd at %s", link.replica.address)
                self._failures = self._silences = 0
                connection.trouble = None
                state.full_replicas = 0

    def _share(self, logits: Logits) -> None:
        """Puts rows that no message can carry in the new replica's memory, if it has some."""
        connection, state = self.connection, self.connection.state
        size, generation = logits.rows * logits.row_size, state.generation
        call = state.create_region(size)
        connection.wake_writer()
        if not self._watch(lambda: call.answer is not None):
            return
        logits.place = None
        if call.answer is None or isinstance(call.answer, Error):
            return
        with suppress(Error):
            mapping = fetch(connection.link.replica, call.answer.region, size, self._patience())
            logits.copy_to(np.frombuffer(mapping, np.uint8))
            logits.place = Place(generation, call.answer.region.id, 0, logits.row_size)
        state.release_after(logits, call.answer.region.id)

    def _dial(self, replica: Replica, seconds_left: float = math.inf) -> Link:
        seconds = min(self._patience(), self._timing.timeout, max(seconds_left, 0))
        return Link(replica, self._credentials, seconds)

    def _patience(self) -> float:
        """It grows while all replicas seem to hang, since they may only be far away or busy."""
        doublings = min(self._silences // max(1, len(self._replicas)), _MOST_PATIENCE_DOUBLINGS)
        return math.ldexp(self._timing.patience, doublings)

    def _note_failure(self, replica: Replica, error: Error) -> None:
        self._replicas.note_failure(replica)
        self._failures += 1
        self._silences += error.code is ErrorCode.TIMEOUT

    def _describe_fleet(self) -> None:
        state = self.connection.state
        state.other_replicas = len(self._replicas) - 1
        state.settled = time.monotonic() >= self._settled_at

    def _schedule_rebalance(self) -> None:
        period = self._timing.rebalance or math.inf
        self._rebalance_at = time.monotonic() + period * _jitter.uniform(0.5, 1.5)
