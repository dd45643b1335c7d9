"""What one replica held, an empty one takes; and the stream that takes the memory is refused."""

import itertools

import numpy as np
import pytest

from harness import HEAP, MonitoredServer, Server
from logitd.v1 import sampler_pb2 as pb
from wire import Wire, rows

BUDGET = 256 << 20
SIZE = 1 << 16
IDS = list(range(SIZE))
LETTERS = [b"", *(bytes([byte]) for byte in range(32, 127))]


def opening(sequence, size=2, **fields):
    return {"sequence": sequence, "open": {"vocabulary": {"size": size}, **fields}}


def codes(wire, commands):
    results = wire.exchange(commands=commands).commands
    return [result.error.code for result in sorted(results, key=lambda result: result.index)]


def upload_letters(wire):
    pieces = {"sizes": list(map(len, LETTERS)), "data": b"".join(LETTERS)}
    upload = {"pieces": pieces, "end_tokens": [0], "size": SIZE}
    return {
        "hash": wire.exchange(commands=[{"upload_vocabulary": upload}]).commands[0].vocabulary.hash
    }


STRINGS = [b"%04d" % number + b"x" * 250 for number in range(256)]
ITEMS = {"ids": IDS[:20_000], "tokens": IDS[:20_000], "lengths": [1] * 20_000}
LARGE_PARTS = {
    "bare vocabulary": {"vocabulary": {"size": 1 << 21}},
    "allow list": {"parameters": {"allowed_token_ids": {"tokens": IDS}}},
    "biases": {"parameters": {"bias_tokens": IDS, "bias_values": [1] * SIZE}},
    "bad words": {"parameters": {"bad_words_ids": [{"tokens": IDS[:256]}] * 256}},
    "stop tokens": {"parameters": {"stop_token_ids": IDS[1:]}},
    "stop strings": {"parameters": {"stop": STRINGS}},
    "breakers": {
        "parameters": {"dry_multiplier": 1, "dry_sequence_breakers": {"strings": STRINGS}}
    },
    "exclusions": {"constraint": {"catalog": {"items": ITEMS, "excluded_items": IDS[:19_000]}}},
}


@pytest.mark.parametrize("part", LARGE_PARTS)
def test_opens_share_a_large_part_as_forks_do(part):
    """Each part takes 250 kB or more, so 32 copies would show past the heap count's lag."""
    with MonitoredServer("--threads", 1) as server, Wire(server.address) as wire:
        needs_text = part in ("stop strings", "breakers")
        vocabulary = upload_letters(wire) if needs_text else {"size": SIZE}
        request = pb.Open(**{"vocabulary": vocabulary} | LARGE_PARTS[part])
        heaps = []
        for number in range(34):
            request.parameters.seed = number
            assert codes(wire, [{"sequence": number, "open": request}]) == [0]
            if number in (1, 33):
                wire.exchange()
                heaps.append(server.metrics()[HEAP])
        assert heaps[1] - heaps[0] < 3 << 20


def test_lists_that_differ_in_one_token_are_not_shared(server):
    flat = np.zeros((4, SIZE), np.float32)
    with Wire(server.address) as wire:
        opens = [
            opening(0, SIZE, parameters={"allowed_token_ids": {"tokens": [5] * 999 + [5]}}),
            opening(1, SIZE, parameters={"allowed_token_ids": {"tokens": [5] * 999 + [4]}}),
            opening(2, SIZE, parameters={"bias_tokens": [7, 8], "bias_values": [2, 1]}),
            opening(3, SIZE, parameters={"bias_tokens": [7, 8], "bias_values": [1, 2]}),
        ]
        for each in opens:
            each["open"]["parameters"]["temperature"] = 0
        answers = wire.exchange(commands=opens, **rows(flat, range(4), [0] * 4)).rows
    assert dict(zip(answers.rows, answers.tokens, strict=True)) == {0: 5, 1: 4, 2: 7, 3: 8}


def grow_until_refused(wire, lengths):
    """By appends as short as a draft's, which count as steps. Brings `lengths` up to date."""
    append = {"tokens": [1] * 256}
    while True:
        numbers = [*lengths] * 8
        results = codes(wire, [{"sequence": number, "append": append} for number in numbers])
        assert set(results) <= {0, pb.ERROR_CODE_EXHAUSTED}
        for number, code in zip(numbers, results, strict=True):
            lengths[number] += 0 if code else 256
        if all(results):
            return


def test_a_stream_that_grew_until_refused_hurts_nobody_and_can_be_rebuilt():
    options = {"parameters": {"repetition_penalty": 1.1}}
    lengths = dict.fromkeys(range(32), 0)
    with (
        Server("--memory", BUDGET) as server,
        Wire(server.address) as greedy,
        Wire(server.address) as neighbour,
    ):
        assert codes(neighbour, [opening(0)]) == [0]
        assert not any(codes(greedy, [opening(number, **options) for number in (0, 99)]))
        forks = [{"sequence": 0, "fork": {"sequence": number}} for number in range(1, 32)]
        assert not any(codes(greedy, forks))
        grow_until_refused(greedy, lengths)
        assert sum(lengths.values()) > 32 * 70_000
        growth = {"sequence": 0, "append": {"tokens": [1] * 256}}
        assert not any(codes(neighbour, [opening(1), *[growth] * 100]))

    # The one that never took a token comes last, when there is least room.
    reopenings = [
        opening(number, output=[1] * length, **options)
        for number, length in (lengths | {99: 0}).items()
    ]
    with Server("--memory", BUDGET) as empty, Wire(empty.address) as wire:
        assert not any(codes(wire, reopenings))


def test_a_refused_append_gives_its_memory_back():
    with Server("--memory", BUDGET) as server, Wire(server.address) as wire:
        assert not any(codes(wire, [opening(0), opening(1)]))
        too_long, long = ({"tokens": [1] * count} for count in (3_000_000, 2_000_000))
        (result,) = wire.exchange(commands=[{"sequence": 0, "append": too_long}]).commands
        assert result.error.code == pb.ERROR_CODE_EXHAUSTED
        assert "this stream's sequences have their share" in result.error.message
        assert codes(wire, [{"sequence": 1, "append": long}]) == [0]


def test_a_part_is_charged_for_as_long_as_a_fork_uses_it():
    """Each bare size is a part, of a byte for each id."""
    size = 1 << 21
    with Server("--memory", BUDGET) as server, Wire(server.address) as wire:
        for count in itertools.count():
            fork = {"sequence": 0, "fork": {"sequence": count + 1}}
            if any(codes(wire, [opening(0, size - count), fork, {"sequence": 0, "close": {}}])):
                break
    assert BUDGET * 0.15 < count * size < BUDGET * 0.2


def test_the_growth_of_matchers_is_charged_to_their_stream():
    """Each open bracket is a state that no other sequence has."""
    brackets = [LETTERS.index(bracket) for bracket in (b"(", b"[")]
    generator = np.random.default_rng(0)
    with (
        Server("--memory", BUDGET) as server,
        Wire(server.address) as greedy,
        Wire(server.address) as neighbour,
    ):
        vocabulary = upload_letters(greedy)
        for number in itertools.count():
            grammar = f'root ::= "(" root ")" | "[" root "]" | "{number}"'
            request = {
                "vocabulary": vocabulary,
                "constraint": {"grammar": {"text": grammar.encode()}},
            }
            appends = [{"tokens": generator.choice(brackets, 250)} for _ in range(16)]
            commands = [{"open": request}, *({"append": append} for append in appends)]
            reply = greedy.exchange(commands=[{"sequence": number} | each for each in commands])
            if errors := [each.error for each in reply.commands if each.error.code]:
                break
        assert all("this stream's sequences have their share" in each.message for each in errors)
        assert codes(neighbour, [opening(0, output=[1] * 100_000)]) == [0]


@pytest.mark.parametrize("heir", ["fork", "twin"])
def test_states_that_a_closed_sequence_built_are_charged_and_can_be_rebuilt(heir):
    brackets = [LETTERS.index(bracket) for bracket in (b"(", b"[")]
    generator = np.random.default_rng(0)
    held = []
    with Server("--memory", BUDGET) as server, Wire(server.address) as wire:
        vocabulary = upload_letters(wire)
        for number in range(1, 100):
            grammar = f'root ::= "(" root ")" | "[" root "]" | "{number}"'
            request = {
                "vocabulary": vocabulary,
                "constraint": {"grammar": {"text": grammar.encode()}},
                "output": generator.choice(brackets, 4000),
            }
            reopening = {"sequence": number, "open": request}
            copy = {"sequence": 0, "fork": {"sequence": number}} if heir == "fork" else reopening
            commands = [{"sequence": 0, "open": request}], [copy], [{"sequence": 0, "close": {}}]
            if any(any(codes(wire, each)) for each in commands):
                break
            held.append(reopening)
    assert len(held) > 5
    with Server("--memory", BUDGET) as empty, Wire(empty.address) as wire:
        upload_letters(wire)
        assert not any(codes(wire, held))
