"""Catalogs through the client: masks, finishing, exclusions and the service's folder."""

import asyncio
import struct
import subprocess

import numpy as np
import pytest

import logitd
from decoding import logs
from fleet import Fleet
from harness import PROGRAM, Server, clean_environment, eventually
from logitd import Catalog, ErrorCode, Vocabulary

BARE = Vocabulary.of_size(8)
ENDED = Vocabulary.from_pieces([b"</s>", *(bytes([c]) for c in b"abcdefg")], eos=[0])
PAIR = Catalog.from_items([(1, 2, 3), (1, 4, 5)])
NESTED = Catalog.from_items([(1,), (1, 2), (1, 2), (3, 4)], ids=[10, 2**62, -1, 13])
SKUS = Catalog.from_items({"B01": (1, 2, 3), "café 7": (1, 2, 3), "007": (1, 4, 5)})
LEVELS = {"a": [1, 1], "b": [2, 4], "c": [3, 5]}


class Index(list):
    def __init__(self, labels, name=None):
        super().__init__(labels)
        self.name = name


class Frame:
    """As much of a data frame as a catalog reads."""

    def __init__(self, index=None, **columns):
        self.index, self.columns = index, columns

    def __getitem__(self, name):
        return np.array(self.columns[name])


def allowed(client, sequence):
    (listed,) = client.allowed_tokens([sequence])
    bits = np.unpackbits(client.masks([sequence]).view(np.uint8), bitorder="little")
    assert listed == np.flatnonzero(bits).tolist()
    return listed


def decode(client, sequence, size=8, favourite=0):
    logits = np.zeros((1, size), np.float32)
    logits[0, favourite] = 50
    while True:
        (result,) = client.step([sequence], logits)
        assert result.error is None
        if result.finish:
            return result
        assert result.items == []


def refusal(action, *arguments, **options):
    with pytest.raises(logitd.Error) as caught:
        action(*arguments, **options)
    return caught.value


def test_only_what_leads_to_an_item_is_allowed(client):
    sequence = client.open(BARE, constraint=PAIR, output=[1])
    assert allowed(client, sequence) == [2, 4]
    assert refusal(sequence.append, [3]).code == ErrorCode.TOKEN_REJECTED
    assert refusal(client.open, BARE, constraint=PAIR, output=[2]).code == ErrorCode.TOKEN_REJECTED


def test_without_an_end_token_the_last_token_finishes(client):
    sequence = client.open(BARE, constraint=PAIR)
    result = decode(client, sequence, favourite=4)
    assert (sequence.tokens, result.finish, result.matches) == ([1, 4, 5], "stop", True)
    assert result.items == sequence.items == sequence.fork().items == [1]
    sequence.rewind(2)
    assert sequence.items == []
    sequence.append([2, 3])
    assert sequence.items == [0]


def test_an_end_token_chooses_between_a_tuple_and_a_longer_one(client):
    sequence = client.open(ENDED, constraint=NESTED, ignore_eos=True)
    assert allowed(client, sequence) == [1, 3]
    sequence.append([1])
    assert allowed(client, sequence) == [0, 2]
    longer = sequence.fork()
    assert decode(client, sequence).items == [10]
    assert decode(client, longer, favourite=2).items == [-1, 2**62]
    assert (longer.tokens, longer.text) == ([1, 2, 0], "ab")


def test_a_stop_token_serves_as_the_end_token(client):
    assert "needs an end token" in refusal(client.open, BARE, constraint=NESTED).message
    sequence = client.open(BARE, constraint=NESTED, stop_token_ids=[7], output=[1, 7])
    assert sequence.items == [10]


@pytest.mark.parametrize("banned", [None, "ab"])
def test_tuples_may_bring_their_own_end_token(client, banned):
    catalog = Catalog.from_items([(1, 0), (1, 2, 0)])
    sequence = client.open(ENDED, constraint=catalog, banned_strings=banned)
    assert allowed(client, sequence) == [1]
    assert decode(client, sequence).items == [0]
    assert sequence.tokens == [1, 0]


def test_lengths_cut_an_item_short_or_hold_its_end_back(client):
    assert decode(client, client.open(ENDED, constraint=PAIR, max_tokens=3), 8, 2).items == [0]
    cut = decode(client, client.open(ENDED, constraint=PAIR, max_tokens=2))
    assert (cut.finish, cut.matches, cut.items) == ("length", False, [])
    held = client.open(ENDED, constraint=NESTED, min_tokens=5, output=[1])
    assert allowed(client, held) == [2]
    assert decode(client, held).items == [-1, 2**62]


def test_exclusions_cut_a_branch_where_it_starts(client):
    def open_without(*ids, output=()):
        return client.open(ENDED, constraint=NESTED.excluding(ids), output=output)

    assert allowed(client, open_without(13, 999)) == [1]
    assert allowed(client, open_without(10, output=[1])) == [2]
    assert allowed(client, open_without(-1, 2**62, output=[1])) == [0]
    assert open_without(-1, output=[1, 2, 0]).items == [2**62]
    assert refusal(open_without, 10, 13, -1, 2**62).code == ErrorCode.NOTHING_ALLOWED


def test_an_include_list_leaves_only_its_items(client):
    def open_with(catalog, output=()):
        return client.open(ENDED, constraint=catalog, output=output)

    assert allowed(client, open_with(NESTED.including({13, 999}))) == [3]
    assert allowed(client, open_with(NESTED.including([-1]), [1])) == [2]
    assert open_with(NESTED.including([-1, 10]), [1, 2, 0]).items == [-1]
    assert allowed(client, open_with(NESTED.excluding([10]).including([10, 13]))) == [3]
    assert allowed(client, open_with(NESTED.including([10, 13]).including([-1, 13]))) == [3]


def test_string_ids_come_back_as_they_were_given(client):
    catalogs = [SKUS, PAIR, SKUS.excluding(["B01"]), SKUS.including(["007", "absent"]), None]
    sequences = [client.open(BARE, constraint=each, temperature=0) for each in catalogs]
    for _ in range(3):
        results = client.step(sequences, np.zeros((5, 8), np.float32))
    expected = [["B01", "café 7"], [0], ["café 7"], ["007"], []]
    assert [each.items for each in results] == [each.items for each in sequences] == expected
    assert client.open(BARE, constraint=SKUS, output=[1, 4, 5]).fork().items == ["007"]


def test_a_search_of_the_asyncio_client_finds_the_included_strings(server):
    codes = np.random.default_rng(3).integers(2, size=(3000, 4))
    ids = [f"sku-{index}" for index in range(3000)]
    catalog = Catalog.from_items(codes, ids, offsets=[0, 2, 4, 6]).including(ids[::500])

    async def find():
        async with logitd.AsyncClient(server.address) as client:
            search, rows = await client.open_beams(BARE, width=8, constraint=catalog), 1
            while rows:
                (step,) = await client.step_beams([search], np.zeros((rows, 8), np.float32))
                rows = len(step.tokens)
            return {item: each.tokens for each in search.finished for item in each.items}

    tuples = (codes + np.array([0, 2, 4, 6])).tolist()
    assert asyncio.run(find()) == dict(zip(ids[::500], tuples[::500], strict=True))


def test_string_ids_and_lists_survive_failover(tmp_path):
    many = {f"sku-{index}": (index % 8, index // 8 % 8) for index in range(3000)}
    catalog = Catalog.from_items(many).including(["sku-9", "sku-73"]).excluding(["sku-9"])
    with Fleet(tmp_path, 2) as fleet, fleet.client() as client:
        sequence = client.open(BARE, constraint=catalog)
        search = client.open_beams(BARE, width=2, constraint=SKUS.including(["007"]))
        logits = np.zeros((1, 8), np.float32)
        client.step([sequence], logits)
        client.step_beams([search], logits)
        fleet.kill(client.replica)
        assert decode(client, sequence).items == ["sku-73"]
        for _ in range(2):
            client.step_beams([search], logits)
        assert [each.items for each in search.finished] == [["007"]]


@pytest.mark.parametrize(
    ("items", "options"),
    [
        ({10: (1, 2, 3), 11: [1, 4, 5]}, {}),
        (np.array([[1.0, 2, 3], [1, 4, 5]]), {"ids": np.array([10.0, 11])}),
        ([(2, 0, 0), (2, 2, 2)], {"ids": [10, 11], "offsets": np.array([-1, 2, 3])}),
        (Frame(id=[10, 11], title=["Top 40", None], **LEVELS), {}),
        (Frame(product_id=[10, 11], **LEVELS), {}),
        (Frame(Index([10, 11], "item_id"), **LEVELS), {}),
        (Frame(**LEVELS, key=[10, 11]), {"ids": "key"}),
        (Frame(**LEVELS), {"ids": [10, 11]}),
        (Frame(code_3=[3, 5], item=[10, 11], code_1=[1, 1], code_2=[2.0, 4.0]), {}),
        (Frame(id=[10, 11], tokens=[[1, 2, 3], [1, 4, 5]]), {}),
    ],
)
def test_items_in_any_form_make_the_same_catalog(client, items, options):
    plain = Catalog.from_items([(1, 2, 3), (1, 4, 5)], ids=[10, 11])
    given = Catalog.from_items(items, **options)
    first, second = (client.open(BARE, constraint=each).catalog for each in (plain, given))
    assert first is not None
    assert first == second


def test_a_large_catalog_is_sent_once_and_yields_each_item_left(client):
    tuples = np.random.default_rng(1).integers(200, size=(20000, 3))
    catalog = Catalog.from_items(tuples).excluding(np.arange(100, 20000))
    vocabulary = Vocabulary.of_size(300)
    whole = Catalog.from_items(tuples)
    waiting = [client.open(vocabulary, constraint=whole, wait=False) for _ in range(9)]
    assert allowed(client, waiting[-1]) == list(range(200))
    assert client.statistics().sent_bytes < 2 * len(whole._upload.items.SerializeToString())
    for item in range(0, 100, 7):
        sequence = client.open(vocabulary, constraint=catalog, seed=item)
        (found,) = decode(client, sequence, 300).items
        assert found < 100
        assert sequence.tokens == tuples[found].tolist()


@pytest.mark.parametrize("top_n", [None, 3])
def test_draws_and_logprobs_are_those_of_an_allow_list(server, top_n):
    logits = np.random.default_rng(2).normal(size=(1, 8)).astype(np.float32)
    with server.client(top_n=top_n) as client:
        for seed in range(20):
            options = {"seed": seed, "output": [1], "logprobs_at": "final", "logprobs": 2}
            ours = client.open(BARE, constraint=PAIR, **options)
            plain = client.open(BARE, allowed_token_ids=[2, 4], **options)
            first, second = client.step([ours, plain], logits.repeat(2, axis=0))
            assert (first.token, first.top) == (second.token, second.top)


@pytest.mark.parametrize(("normalise", "best"), [("before_mask", 1), ("after_mask", 0)])
def test_normalising_decides_the_best_item_of_a_beam_search(client, normalise, best):
    catalog = Catalog.from_items([(0, 2), (1, 3), (1, 4)])
    search = client.open_beams(
        Vocabulary.of_size(6), width=3, constraint=catalog, normalise=normalise
    )
    client.step_beams([search], logs(0.45, 0.55, *[1e-9] * 4))
    client.step_beams([search], logs(1e-9, 1e-9, 0.01, 0.5, 0.4, 0.09).repeat(2, axis=0))
    assert sorted(each.items for each in search.finished) == [[0], [1], [2]]
    assert search.finished[0].items == [best]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Catalog.from_items([]), "there are no items"),
        (lambda: Catalog.from_items([(1,), ()]), "index 1: the item has 0 tokens"),
        (lambda: Catalog.from_items([(1,)] * 5000 + [()]), "index 5000: the item has 0 tokens"),
        (lambda: Catalog.from_items([(8,)]), "has token 8; this vocabulary's ids are 0 to 7"),
        (lambda: Catalog.from_items([(1, -1)]), "token_tuples[0][1] is -1"),
        (lambda: Catalog.from_items([(1,)], ids=[]), "the number of ids is 0"),
        (lambda: Catalog.from_items([(1,), (1, 0)]), "end tokens must be in no tuple"),
        (lambda: PAIR.excluding(["7"]), "ids are integers, and an excluded id is a string"),
        (lambda: SKUS.including([7]), "ids are strings, and an included id is an integer"),
        (lambda: SKUS.including("B01"), "ids is 'B01'; it must be a list"),
        (lambda: SKUS.including(["\ud800"]), "without lone surrogates"),
        (lambda: SKUS.including([]), "no item of the catalog is included"),
        (lambda: SKUS.including(["B01"]).excluding(["B01"]), "is also excluded"),
        (lambda: PAIR.including([0]).including([1]), "no item of the catalog is included"),
        (lambda: PAIR.including([0]).including(["0"]), "of the same kind"),
        (lambda: Catalog.from_items([(1,), (2,)], ids=["a", 1]), "ids[1] is 1; it must be a str"),
        (lambda: Catalog.from_items([(1,)], ids=[""]), "index 0: the id is empty"),
        (lambda: Catalog.from_items([(1,)], ids=["a\0b"]), "UTF-8, without NUL"),
        (lambda: Catalog.from_items([(1,)], ids=["x" * 1025]), "the limit is 1024"),
        (lambda: Catalog.from_items([(1,), (2,)], ids={"a", "b"}), "a set has no order"),
        (lambda: Catalog.from_items({"id": [1, 2], **LEVELS}), "may map names to columns"),
        (lambda: Catalog.from_items({1: (1,)}, ids=[2]), "whose keys are the ids"),
        (lambda: Catalog.from_items(np.array([[1, np.nan]])), "token_tuples[0][1] is nan"),
        (lambda: Catalog.from_items([(1,)], ids=np.float32([2**24 + 1])), "if it is a float32"),
        (lambda: Catalog.from_items([(1, 2)], offsets=[0]), "1 offsets, and the item has 2"),
        (lambda: Catalog.from_items([(1,)], offsets=[0, 4]), "the longest tuple has 1"),
        (lambda: Catalog.from_items([(1,)], offsets=[-2]), "their sum must be a token"),
        (lambda: Catalog.from_items(Frame(**LEVELS, product_id=[1, 2])), "'product_id']; it must"),
        (lambda: Catalog.from_items(Frame(id=[1, 2], clicks=[3, 4], **LEVELS)), "['clicks', 'a'"),
        (lambda: Catalog.from_items(Frame(id=[1, 2], a=[3, 4], c=[5, 6])), "must be levels"),
        (lambda: Catalog.from_items(Frame(id=[1, 2], item=[3, 4], **LEVELS)), "several ids"),
        (lambda: Catalog.from_items(Frame(Index([10, 11]), **LEVELS)), "no column named id"),
        (lambda: Catalog.from_items(Frame(**LEVELS), ids="key"), "one of the frame's columns"),
        (lambda: Catalog.named("absent"), 'no catalog is named "absent"'),
        (lambda: logitd.Reasoning(PAIR), "a catalog cannot follow reasoning"),
    ],
)
def test_a_faulty_catalog_is_refused_by_name(client, make, message):
    assert message in refusal(lambda: client.open(ENDED, constraint=make())).message


def test_padding_is_no_token_of_an_item(client):
    padded = Vocabulary.from_pieces([b"a", b"b"], size=8)
    assert "token 2, which is padding" in refusal(client.open, padded, constraint=PAIR).message


def build(path, *items):
    records = b"".join(struct.pack("<q3i", *item) for item in items)
    command = [PROGRAM, "catalog", "build", "-", path, "--format", "xllm"]
    subprocess.run(command, input=records, env=clean_environment(), check=True)


def test_the_folder_is_followed_and_open_sequences_keep_their_version(tmp_path):
    path = tmp_path / "shop.catalog"
    build(path, (100, 1, 2, 3))
    (tmp_path / "broken.catalog").write_bytes(path.read_bytes()[:-1])
    with Server("--catalogs", tmp_path) as server, server.client() as client:

        def open_shop():
            return client.open(BARE, constraint=Catalog.named("shop"))

        def refusals():
            return sum("a catalog is refused" in line for line in server.log)

        first = open_shop()
        assert client.info().catalogs == {"shop": first.catalog}
        assert refusals() == 1

        build(path, (200, 4, 5, 6), (201, 4, 5, 6))
        eventually(lambda: client.info().catalogs["shop"].item_count == 2)
        assert decode(client, open_shop()).items == [200, 201]
        assert decode(client, first.fork()).items == [100]

        path.write_bytes(b"overwritten in place")
        eventually(lambda: refusals() >= 2)
        last = open_shop()
        path.unlink()
        eventually(lambda: not client.info().catalogs)
        assert refusal(open_shop).code == ErrorCode.UNKNOWN_CATALOG
        assert decode(client, last).items == [200, 201]
        assert decode(client, first).items == [100]


def test_a_missing_folder_stops_the_start(tmp_path):
    with pytest.raises(AssertionError, match="No such file or directory"):
        Server("--catalogs", tmp_path / "absent")
