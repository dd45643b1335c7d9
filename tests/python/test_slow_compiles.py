"""A compile that runs away holds up only the rows that need it."""

import pytest

from decoding import every_byte, refused, step
from harness import Server
from logitd import Regex
from runaways import runaway

TOY = every_byte()
# Each is refused after a moment. Together they keep the compiler busy far longer than a step takes.
BACKLOG = 400


def open_backlog(client):
    return [TOY.open(client, runaway(number), wait=False) for number in range(BACKLOG)]


@pytest.fixture
def server():
    with Server("--threads", 1) as own:
        yield own


def test_a_row_does_not_wait_for_the_compile_of_another_in_its_step(client):
    plain = TOY.open(client)
    compiling = open_backlog(client)[-1]
    pending = client.submit([compiling, plain], TOY.rows("a", "b"))
    assert pending.row(1).text == "b"
    assert step(client, plain, TOY.favouring("c")).text == "c"
    assert not pending.done()


def test_a_neighbour_goes_on_and_the_work_stops_with_its_stream(server, client):
    start = server.cpu_seconds()
    for number in range(4):
        with refused("LIMIT_EXCEEDED", "oneOf"):
            TOY.open(client, runaway(-1 - number))
    whole_backlog = (server.cpu_seconds() - start) / 4 * BACKLOG

    with server.client() as other:
        pending = other.submit(open_backlog(other)[-1:], TOY.favouring("a"))
        neighbour = TOY.open(client, Regex("ab"))
        assert [each.text for each in TOY.say(client, neighbour, "c", "c")] == ["a", "b"]
        assert not pending.done()

    assert TOY.accepts(client, Regex("c"), "c")
    assert server.cpu_seconds() - start < whole_backlog / 4
