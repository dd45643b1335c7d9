"""The C client's state machine stays free of circles and of I/O, as its simulation needs."""

import re
from graphlib import TopologicalSorter

from harness import ROOT

FILES = list((ROOT / "clients/c/client").glob("*.[ch]"))
SYSTEM = re.compile(r"grpc/|clients/c/platform/|(netdb|poll|pthread|time|unistd)\.h|sys/(?!queue)")


def includes(path):
    return re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.MULTILINE)


def test_no_files_of_the_client_use_each_other_in_a_circle():
    uses = {path.stem: set() for path in FILES}
    for path in FILES:
        names = {each.removeprefix("clients/c/client/")[:-2] for each in includes(path)}
        uses[path.stem] |= (names & uses.keys()) - {path.stem}
    assert "outbox" in uses["stream"]
    TopologicalSorter(uses).prepare()


def test_the_state_machine_has_no_clock_thread_or_socket_of_its_own():
    assert FILES
    assert not [
        (path.name, each) for path in FILES for each in includes(path) if SYSTEM.match(each)
    ]
