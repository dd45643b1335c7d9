"""What is open or in flight when a replica is lost goes on as if nothing had happened."""

import subprocess

import ml_dtypes
import numpy as np
import pytest

from decoding import Toy, beam_outputs, check_failed, code_of, model_rows, noise, step
from fleet import Fleet
from harness import PATIENCE_SECONDS, PROGRAM, eventually
from logitd import Catalog, Regex, Vocabulary

TOY = Toy("a", "b", "c", "x", "ab", b"\xc3", b"\xa9")
WIDTH = len(TOY.pieces)
LOGITS = noise(12, WIDTH)
STATEFUL = {
    "prompt": TOY.ids("a"),
    "temperature": 2,
    "frequency_penalty": 0.5,
    "banned_strings": ["cc"],
    "stop": ["aaaaaaaa"],
    "min_tokens": 20,
    "logprobs": 2,
    "constraint": Regex("([abcé]{1,3}x)*"),
}


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path, 3) as replicas:
        yield replicas


def calm(client, sequence, logits=LOGITS, **options):
    """What a sequence with those parameters gets from a service that never fails."""
    twin = client.open(TOY.vocabulary, **options | sequence.parameters)
    return client.step([twin] * len(logits), logits)


@pytest.mark.parametrize("fault", [Fleet.kill, Fleet.drain])
@pytest.mark.parametrize("more", [{"seed": 1}, {}, {"mirostat_tau": 1.5, "mirostat_eta": 0.9}])
def test_a_sequence_goes_on_the_same_seeded_or_not(client, fleet, fault, more):
    with fleet.client() as moving:
        sequence, results = TOY.open(moving, **STATEFUL, **more), []
        for rows in np.split(LOGITS, 3):
            if results:
                fault(fleet, moving.replica)
            results += moving.step([sequence] * 4, rows)
        assert moving.statistics().moves >= 2
    assert results == calm(client, sequence, **STATEFUL)
    assert sequence.text == "".join(result.text for result in results)


def test_a_replica_that_hangs_is_left(client, fleet):
    with fleet.client(patience=0.2) as moving:
        sequence = TOY.open(moving, **STATEFUL)
        with fleet.frozen(moving.replica):
            assert moving.step([sequence] * 12, LOGITS) == calm(client, sequence, **STATEFUL)


@pytest.mark.parametrize(
    "options", [{"transport": "inline"}, {"transport": "shared"}, {"top_n": 3}]
)
def test_steps_in_flight_are_repeated_in_order_from_their_copies(client, fleet, options):
    logits = LOGITS.astype(ml_dtypes.bfloat16)
    with fleet.client(**options) as moving:
        sequence = TOY.open(moving, **STATEFUL)
        moving.step([sequence] * 2, logits[:2])
        reused, pending = logits[:2].copy(), []
        with fleet.unanswered(moving):
            for rows in np.split(logits[2:], 5):
                reused[:] = rows
                pending.append(moving.submit([sequence] * 2, reused, copy=True))
            reused[:] = np.nan
            sequence.close()
        assert all(result.error is None for each in pending for result in each.result())
    assert sequence.tokens == [each.token for each in calm(client, sequence, logits, **STATEFUL)]


def test_rows_behind_a_failure_that_another_replica_saw_are_stale(fleet):
    with fleet.client(transport="inline") as client:
        sequence = TOY.open(client)
        failed = client.submit([sequence], np.full((1, WIDTH), np.nan, np.float32))
        eventually(failed.done)
        with fleet.unanswered(client):
            behind = client.submit([sequence], TOY.rows("a"))
        assert list(map(code_of, failed.result() + behind.result())) == ["BAD_LOGITS", "STALE"]
        assert TOY.say(client, sequence, "b")[0].text == "b"


def test_opens_and_uploads_in_flight_are_repeated(fleet):
    with fleet.client(transport="inline") as client:
        with fleet.unanswered(client):
            catalog = Catalog.from_items([(1,), (3,)], ids=[70, 80])
            uploading = client.open(Vocabulary.of_size(5, eos=0), constraint=catalog, wait=False)
            plain = client.open(Vocabulary.of_size(5), temperature=0, wait=False)
            bad = client.open(Vocabulary.of_size(5), top_p=2, wait=False)
        logits = 99 * np.eye(5, dtype=np.float32)[[3, 3, 3]]
        results = client.step([uploading, plain, bad], logits)
        assert [result.token for result in results] == [3, 3, None]
        fleet.kill(client.replica)
        last, _, still_bad = client.step([uploading, plain, bad], logits)
        assert (last.items, still_bad.error) == ([80], results[2].error)


def test_forks_rewinds_and_appends_are_part_of_the_history(client, fleet):
    def play(client, fault):
        parent = TOY.open(client, seed=2, mirostat_tau=1.5, wait=False, output=[1], **STATEFUL)
        child = parent.fork()
        client.step([parent, child] * 3, LOGITS[:6])
        fault()
        child.rewind(2)
        parent.rewind(4)
        parent.append(TOY.ids("b", "x"))
        fault()
        return client.masks([parent, child]).tolist(), client.step([parent, child] * 6, LOGITS)

    with fleet.client() as moving:
        assert play(moving, lambda: fleet.kill(moving.replica)) == play(client, lambda: None)


def test_a_beam_search_goes_on_from_its_running_and_finished_beams(client, fleet):
    def play(client, fault):
        search = client.open_beams(TOY.vocabulary, width=3, max_tokens=9, presence_penalty=0.3)
        steps = []
        while search.running:
            fault()
            (each,) = client.step_beams([search], model_rows(beam_outputs(search), WIDTH))
            steps.append((each.parents.tolist(), each.scores.tolist(), len(each.finished)))
        return steps, [(each.results, each.score) for each in search.finished]

    def restart():
        address = moving.replica
        fleet.kill(address)
        fleet.start(address)

    expected = play(client, lambda: None)
    assert any(finished for *_, finished in expected[0][:-1])
    with fleet.client() as moving:
        assert play(moving, restart) == expected


def test_a_buffer_stays_usable_and_a_new_one_is_shared_again(client, fleet):
    with fleet.client(transport="shared") as moving:
        sequence = TOY.open(moving, **STATEFUL)
        buffer = moving.buffer(4, WIDTH)
        buffer[:] = LOGITS[:4]
        with fleet.unanswered(moving):
            pending = moving.submit([sequence] * 4, buffer)
        results = pending.result()
        for memory, rows in [(buffer, LOGITS[4:8]), (moving.buffer(4, WIDTH), LOGITS[8:])]:
            memory[:] = rows
            results += moving.step([sequence] * 4, memory)
        assert moving.statistics().shared_rows == 12
    assert results == calm(client, sequence, **STATEFUL)


def test_rows_that_no_message_can_carry_are_repeated_through_shared_memory(tmp_path):
    with Fleet(tmp_path, 2, "--max-message-size", 65_536) as fleet, fleet.client() as client:
        sequence = client.open(Vocabulary.of_size(50_000), temperature=0)
        buffer = client.buffer(2, 50_000)
        buffer[[0, 1], [7, 49_999]] = 1
        with fleet.unanswered(client):
            pending = client.submit([sequence] * 2, buffer)
        assert [result.token for result in pending.result()] == [7, 49_999]


def build_catalog(folder, text):
    folder.mkdir()
    (folder / "items.csv").write_text(text)
    command = [PROGRAM, "catalog", "build", folder / "items.csv", folder / "shop.catalog"]
    subprocess.run(command, check=True, capture_output=True)
    return "--catalogs", folder


def test_a_sequence_keeps_its_catalogs_version_or_else_fails_alone(tmp_path):
    old, new = (build_catalog(tmp_path / n, f"{n},1,2\n") for n in ("10", "20"))
    with Fleet(tmp_path, 4, *old) as fleet, fleet.client() as client:
        vocabulary = Vocabulary.of_size(WIDTH)
        first, second = (client.open(vocabulary, constraint=Catalog.named("shop")) for _ in "12")
        free = client.open(vocabulary)
        client.step([first, second, free], LOGITS[:3])
        keeper, *upgraded = (each for each in fleet.addresses if each != client.replica)
        for address in upgraded:
            fleet.drain(address)
            fleet.start(address, *new)
        fleet.kill(client.replica)
        assert (step(client, first, LOGITS[:1]).items, client.replica) == ([10], keeper)
        fleet.kill(keeper)
        results = client.step([second, free], LOGITS[:2])
        assert list(map(code_of, results)) == ["UNKNOWN_CATALOG", None]


def test_a_lone_replica_is_waited_for(tmp_path):
    with Fleet(tmp_path, 1) as fleet, fleet.client(transport="inline") as client:
        sequence = TOY.open(client, output=TOY.ids("a"))
        fleet.kill(client.replica)
        pending = client.submit([sequence], TOY.rows("b"))
        fleet.start(client.replica)
        assert (pending.row(0).error, sequence.text) == (None, "ab")
        fleet.kill(client.replica)
        fleet.start(client.replica)
        assert client.info().threads == 1


def test_a_step_that_is_only_polled_meets_the_deadline_too(tmp_path):
    with Fleet(tmp_path, 1) as fleet, fleet.client(transport="inline", timeout=1) as client:
        sequence = client.open(Vocabulary.of_size(WIDTH), wait=False)
        with fleet.unanswered(client):
            pending = client.submit([sequence], LOGITS[:1])
        eventually(pending.done)
        check_failed(pending.result(), "UNAVAILABLE", f"within 1 s.*{client.replica}")


def test_closing_a_sequence_while_it_is_reopened_does_not_move_the_stream_again(fleet):
    slow = {"constraint": Regex(r"(\w+\b\W*){1,9000}")}
    with fleet.client(patience=PATIENCE_SECONDS) as moving:
        plain, compiling = TOY.open(moving, ignore_eos=True), TOY.open(moving, **slow)
        fleet.kill(moving.replica)
        moving.step([plain], LOGITS[:1])
        compiling.close()
        TOY.open(moving, **slow)
        assert moving.statistics().moves == 1
