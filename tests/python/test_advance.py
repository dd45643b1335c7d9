"""`advance` is an append and a mask for each of many sequences."""

import asyncio
import threading

import numpy as np
import pytest

from awaiting import connect, in_a_loop
from decoding import END, Toy, check_failed, code_of, every_byte, noise, refused
from fleet import Fleet
from logitd import Catalog, JsonSchema, Regex, Vocabulary

TOY = Toy("a", "b", "c", "ab")
A, B, C, AB = TOY.ids("a", "b", "c", "ab")
BYTES = every_byte('":', '","', "name", "true")
WIDTH = len(BYTES.pieces)
SCHEMA = JsonSchema({"properties": {"name": {"type": "string"}, "n": {"type": "integer"}}})
KINDS = [
    {"constraint": SCHEMA},
    {"constraint": Regex("[a-f]{3,9}é"), "banned_strings": ["ab"]},
    {"constraint": Catalog.from_items([[5, 40, 200], [5, 41], [70]])},
    {"min_tokens": 3, "max_tokens": 6, "bad_words_ids": [[9]], "stop": "x"},
    {"allowed_token_ids": [3, 64, 65], "mirostat_tau": 3},
]


def dirty(rows, words):
    return np.full((rows, words), -1, np.int32)


def members(masks):
    bits = np.unpackbits(np.ascontiguousarray(masks).view(np.uint8), axis=1, bitorder="little")
    return [np.flatnonzero(row).tolist() for row in bits]


def test_it_gives_what_appends_and_lists_give(client):
    def start():
        return [client.open(BYTES.vocabulary, seed=1, **kind) for kind in KINDS * 3]

    pairs, dice = list(zip(start(), start(), strict=True)), np.random.default_rng(0)
    out, tokens, finishes = dirty(len(pairs), 9), [None] * len(pairs), 0
    for _ in range(40):
        results = client.advance([ours for ours, _ in pairs], tokens, out=out)
        allowed = members(out[: len(pairs)])
        for (ours, twin), token, result, mask in zip(pairs, tokens, results, allowed, strict=True):
            text = twin.append([] if token is None else [token])
            seen = result.token, result.text, result.finish, result.matches, result.error
            assert seen == (token, text, twin.finish, twin.matches, None)
            assert (ours.tokens, ours.text, ours.items) == (twin.tokens, twin.text, twin.items)
            assert mask == ([] if twin.finish else client.allowed_tokens([twin])[0])
        finishes += sum(bool(each.finish) for each in results)
        tokens = [int(dice.choice(mask)) for mask in allowed if mask]
        pairs = [pair for pair, mask in zip(pairs, allowed, strict=True) if mask]
    assert finishes >= 9
    assert pairs


def test_a_row_fails_alone_and_allows_nothing(client):
    good, bad, past, ended, closed = (TOY.open(client, Regex("[ab]+")) for _ in range(5))
    unopened = TOY.open(client, Regex("("), wait=False)
    ended.append(TOY.ids("a", END))
    closed.close()
    out = dirty(6, 1)
    results = client.advance(
        [good, bad, past, ended, closed, unopened], [A, C, 99, A, A, A], out=out
    )
    codes = ["TOKEN_REJECTED", "INVALID_ARGUMENT", "FINISHED", "UNKNOWN_SEQUENCE"]
    assert list(map(code_of, results)) == [None, *codes, "INVALID_ARGUMENT"]
    assert members(out) == [[0, A, B, AB], [], [], [], [], []]
    assert [each.text for each in client.advance([bad, past], [B, B])] == ["b", "b"]


def test_a_draft_gets_a_mask_for_each_position_and_can_be_rewound(client):
    sequence, out = TOY.open(client, Regex("abc+")), dirty(5, 1)
    results = client.advance([sequence] * 5, [None, A, B, A, C], out=out)
    assert list(map(code_of, results)) == [None, None, None, "TOKEN_REJECTED", "STALE"]
    assert members(out) == [[A, AB], [B], [C], [], []]
    sequence.rewind(1)
    assert TOY.say(client, sequence, "b")[0].text == "b"
    assert sequence.text == "ab"


def test_it_follows_steps_that_are_in_flight(client):
    sequence, out = TOY.open(client, Regex("abca"), wait=False), dirty(1, 1)
    pending = client.submit([sequence] * 2, TOY.rows("a", "b"))
    assert client.advance([sequence], [C], out=out)[0].text == "c"
    assert ([each.text for each in pending.result()], members(out)) == (["a", "b"], [[A]])


def test_only_the_first_rows_of_a_larger_bitmask_are_filled(client):
    sequences = [TOY.open(client, Regex("ab")), client.open(Vocabulary.of_size(40))]
    whole = dirty(3, 8)
    client.advance(sequences, np.array([A, 7]), out=whole[:, 1:4])
    assert members(whole[:2, 1:4]) == [[B], list(range(40))]
    assert (whole[2] == -1).all()
    assert (whole[:, [0, 4]] == -1).all()
    assert members(client.masks(sequences, out=dirty(2, 5))) == [[B], list(range(40))]
    assert client.advance([], [], out=whole) == []


@pytest.mark.parametrize(
    ("tokens", "out", "complaint"),
    [
        ([A], dirty(2, 2), "tokens has 1 entries"),
        ([A, -1], dirty(2, 2), r"tokens\[1\] is -1"),
        ([A, 1.0], dirty(2, 2), r"tokens\[1\] is 1.0"),
        ([A, A], dirty(1, 2), r"out has shape \[1, 2\]"),
        ([A, A], dirty(2, 1), "out has 1 words a row; the masks take 2"),
        ([A, A], dirty(2, 2).astype(np.int64), "the dtype of out is int64"),
        ([A, A], np.broadcast_to(dirty(1, 2), (2, 2)), "out is read-only"),
        ([A, A], [[0, 0], [0, 0]], "out is a list"),
    ],
)
def test_a_bad_argument_commits_nothing(client, tokens, out, complaint):
    sequences = [client.open(Vocabulary.of_size(40), wait=False) for _ in range(2)]
    with refused("INVALID_ARGUMENT", complaint):
        client.advance(sequences, tokens, out=out)
    assert [each.error for each in client.step(sequences, noise(2, 40))] == [None, None]
    assert [len(each.tokens) for each in sequences] == [1, 1]


def test_it_goes_on_when_its_replica_is_lost(tmp_path):
    with Fleet(tmp_path, 2) as fleet, fleet.client(patience=0.2) as client:
        sequences = [BYTES.open(client, each) for each in (Regex("abc"), SCHEMA)]
        client.advance(sequences, BYTES.ids("a", '"'))
        out = dirty(2, 9)
        with fleet.frozen(client.replica):
            results = client.advance(sequences, BYTES.ids("b", "name"), out=out)
        assert ([each.text for each in results], client.statistics().moves) == (["b", "name"], 1)
        assert members(out) == client.allowed_tokens(sequences)


def test_a_timeout_fails_the_rows_and_commits_nothing(tmp_path):
    with Fleet(tmp_path, 1) as fleet, fleet.client(timeout=1) as client:
        sequence, out = TOY.open(client), dirty(1, 1)
        with fleet.frozen(client.replica):
            check_failed(client.advance([sequence], [A], out=out), "TIMEOUT", "within 1 s")
        assert members(out) == [[]]
        assert (client.advance([sequence], [B])[0].text, sequence.text) == ("b", "b")


def test_threads_share_a_client(client):
    def spell(word):
        sequence, out = BYTES.open(client, Regex(word)), dirty(1, 9)
        for token in [None, *BYTES.ids(*word[:-1])]:
            client.advance([sequence], [token], out=out)
            spelt[word] += BYTES.pieces[members(out)[0][0]].decode()

    spelt = {letters * 20: "" for letters in ("ab", "cd", "ef", "gh")}
    threads = [threading.Thread(target=spell, args=[word]) for word in spelt]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert list(spelt) == list(spelt.values())


@in_a_loop
async def test_a_cancelled_call_takes_effect_but_leaves_the_bitmask_alone(server):
    async with connect(server.address) as client:
        sequence, out = await TOY.open(client, Regex("abc")), dirty(1, 1)
        task = asyncio.create_task(client.advance([sequence], [A], out=out))
        await asyncio.sleep(0)
        task.cancel()
        assert [each.text for each in await sequence.settle()] == ["a"]
        assert (out == -1).all()
        (result,) = await client.advance([sequence], [B], out=out)
        assert (result.text, members(out)) == ("b", [[C]])
