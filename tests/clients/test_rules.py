"""The C, blocking and asyncio clients play each scenario of rules/scenarios.txt alike."""

import signal
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

import logitd
from fleet import Fleet
from players import c_player, python_player
from relay import Relay

PLAYERS = {
    "c": c_player,
    "blocking": partial(python_player, logitd.Client),
    "asyncio": partial(python_player, logitd.AsyncClient),
}


def read_scenarios():
    """Each title's actions, with their outcomes."""
    scenarios = {}
    for line in (Path(__file__).parent / "rules/scenarios.txt").read_text().splitlines():
        if line.startswith("== "):
            lines = scenarios[line.removeprefix("== ")] = []
        elif line and not line.startswith("#"):
            action, _, outcome = line.partition(" -> ")
            lines.append((action, outcome or "ok"))
    return scenarios


SCENARIOS = read_scenarios()


class Replicas:
    """Plays the actions that befall the service."""

    def __init__(self, stack, folder, count, relayed=None):
        self._stack, self._struck = stack, None
        self._fleet = stack.enter_context(Fleet(folder, int(count)))
        services = self._fleet.addresses
        self._relays = [stack.enter_context(Relay(each)) for each in services if relayed]
        self.addresses = [relay.address for relay in self._relays] or services
        self.in_use = None
        """Asks the client for the address that it is on."""

    def kill(self):
        self._fleet.kill(self._strike())

    def drain(self):
        self._fleet.drain(self._strike())

    def restart(self):
        self._fleet.start(self._struck)

    def freeze(self):
        self._stack.enter_context(self._fleet.frozen(self._strike()))

    def thaw(self):
        self._fleet.servers[self._struck].process.send_signal(signal.SIGCONT)

    def full(self, of):
        for relay in self._relays:
            relay.refuses_commands = of == "commands"
            relay.refuses_row = (lambda logits: logits.argmax() == 7) if of == "rows" else None

    def room(self):
        self.full(None)

    def finishes(self, code):
        for relay in self._relays:
            relay.finish = int(code)

    def _strike(self):
        self._struck = self._fleet.addresses[self.addresses.index(self.in_use())]
        return self._struck


@pytest.mark.parametrize("player", PLAYERS)
@pytest.mark.parametrize("title", SCENARIOS)
def test_a_client_keeps_the_rule(title, player, tmp_path_factory):
    (setting, _), *lines = SCENARIOS[title]
    with ExitStack() as stack:
        replicas = Replicas(stack, tmp_path_factory.mktemp("rules"), *setting.split()[1:])
        play = stack.enter_context(PLAYERS[player](replicas.addresses))
        replicas.in_use = partial(play, "replica")
        for action, outcome in lines:
            verb, *words = action.split()
            if hasattr(Replicas, verb):
                getattr(replicas, verb)(*words)
            else:
                assert f"{action} -> {play(action)}" == f"{action} -> {outcome}"
