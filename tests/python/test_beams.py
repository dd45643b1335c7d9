"""Beam search through the client. server/test_beam_wire.py checks the search itself."""

import itertools

import numpy as np
import pytest

from decoding import END, Toy, close_to, log_softmax, model_rows, noise, refused, search_to_the_end
from harness import Server
from logitd import Choice, Regex, Vocabulary

TOY = Toy("A", "B", "x", "y", "z")
WIDTH = len(TOY.pieces)


def summary(search):
    return [(each.tokens, each.score, each.text, each.logprobs) for each in search.finished]


def test_a_wide_search_finds_every_match_with_its_text_and_logprobs(client):
    constraint = Regex("[AB][xyz]{1,2}")
    search = client.open_beams(TOY.vocabulary, width=64, length_penalty=2, constraint=constraint)
    search_to_the_end(client, [search], WIDTH)
    texts = [*itertools.product("AB", "xyz"), *itertools.product("AB", "xyz", "xyz")]
    assert sorted(each.text for each in search.finished) == sorted(map("".join, texts))
    for each in search.finished:
        assert (each.tokens, each.finish, each.matches) == (TOY.ids(*each.text, END), "stop", True)
        rows = model_rows([each.tokens[:at] for at in range(len(each.tokens))], WIDTH)
        logprobs = [log_softmax(row)[token] for row, token in zip(rows, each.tokens, strict=True)]
        assert each.logprobs == close_to(logprobs)
        assert each.score == close_to(sum(logprobs) / len(logprobs) ** 2)
    scores = [each.score for each in search.finished]
    assert scores == sorted(scores, reverse=True)


def test_a_step_gives_the_running_beams_apart_from_the_finished(client):
    search = client.open_beams(TOY.vocabulary, width=2, logprobs=1)
    logits = TOY.favouring("B", END, "A")
    (step,) = client.step_beams([search], logits)
    assert (step.parents.tolist(), step.tokens.tolist()) == ([0, 0], TOY.ids("B", "A"))
    assert step.scores == close_to(log_softmax(logits[0])[TOY.ids("B", "A")])
    assert [each.tokens for each in step.finished] == [TOY.ids(END)]
    assert [(each.text, each.finish) for each in search.beams] == [("B", None), ("A", None)]
    assert search.beams[1].results[0].top[0].piece == b"B"


def test_only_the_best_finished_beams_are_kept(client):
    options = {"width": 2, "length_penalty": 3, "early_stopping": "never", "max_tokens": 8}
    search = client.open_beams(TOY.vocabulary, **options)
    steps = search_to_the_end(client, [search], WIDTH)
    every = sorted((each.score for (step,) in steps for each in step.finished), reverse=True)
    assert len(every) > 2
    assert [each.score for each in search.finished] == every[:2]


@pytest.mark.parametrize(("normalise", "winner"), [("before_mask", "By"), ("after_mask", "Ax")])
def test_where_it_normalises_changes_the_winner(client, normalise, winner):
    constraint = Choice(["Ax", "By", "Bz"])
    search = client.open_beams(TOY.vocabulary, width=3, normalise=normalise, constraint=constraint)
    for each in ([0, 45, 55, 0, 0, 0], [3, 3, 3, 1, 50, 40], [100, 0, 0, 0, 0, 0]):
        client.step_beams([search], np.log(np.float32([each] * search.running) + 1e-9))
    assert search.finished[0].text == winner


@pytest.mark.parametrize(
    "options", [{"transport": "inline"}, {"transport": "shared"}, {"top_n": 4}]
)
def test_searches_share_a_step_over_any_transport(client, local_server, options):
    # The widest is more than a request usually carries.
    size, shapes = 9000, [(3, 2), (128, 3), (1, 5), (7, 4)]

    def open_all(client):
        vocabulary = Vocabulary.of_size(size, eos=0)
        return [client.open_beams(vocabulary, width=w, max_tokens=n) for w, n in shapes]

    alone = open_all(client)
    for search in alone:
        search_to_the_end(client, [search], size)
    with local_server.client(**options) as other:
        together = open_all(other)
        steps = search_to_the_end(other, together, size)
        assert (other.statistics().shared_rows > 0) == (options != {"transport": "inline"})
    assert list(map(summary, together)) == list(map(summary, alone))
    assert steps[-1][0].error.code.name == "FINISHED"


def test_a_buffer_is_read_in_place(local_server):
    with local_server.client() as client:
        search = client.open_beams(Vocabulary.of_size(1000), width=512)
        buffer = client.buffer(512, 1000)
        buffer[:] = noise(512, 1000)
        (first,) = client.step_beams([search], buffer[:1])
        (second,) = client.step_beams([search], buffer)
        assert client.statistics().shared_rows == 513
    totals = first.scores[:, None] + [log_softmax(row) for row in buffer]
    assert second.scores == close_to(np.sort(totals, axis=None)[:-513:-1])
    assert second.scores == close_to(totals[second.parents, second.tokens])


def test_a_failed_step_changes_nothing_and_touches_no_other_search(client):
    searches = [client.open_beams(TOY.vocabulary, width=2) for _ in range(2)]
    logits = TOY.rows("A", "A")
    logits[0, 0] = np.nan
    failed, fine = client.step_beams(searches, logits)
    assert (failed.error.code.name, len(failed.tokens), fine.error) == ("BAD_LOGITS", 0, None)
    (again,) = client.step_beams(searches[:1], logits[1:])
    assert again.tokens.tolist() == fine.tokens.tolist()


def test_mistakes_are_refused_by_name(client):
    search, sequence = client.open_beams(TOY.vocabulary, width=2), TOY.open(client)
    with refused("INVALID_ARGUMENT", r"must be \[1, width\]"):
        client.step_beams([search], TOY.rows("A", "B"))
    with refused("INVALID_ARGUMENT", "twice"):
        client.step_beams([search, search], TOY.rows("A", "B"))
    with refused("INVALID_ARGUMENT", "a beam search that this client opened"):
        client.step_beams([sequence], TOY.rows("A"))
    with refused("INVALID_ARGUMENT", "a sequence that this client opened"):
        client.step([search], TOY.rows("A"))
    with refused("INVALID_ARGUMENT", "'unlikely' or 'at_once' or 'never'"):
        client.open_beams(TOY.vocabulary, width=2, early_stopping=True)
    late = client.open_beams(TOY.vocabulary, width=2, top_p=0.9, wait=False)
    assert "top_p" in client.step_beams([late], TOY.rows("A"))[0].error.message


def test_rows_over_the_message_limit_are_refused_and_the_stream_goes_on():
    with Server("--max-message-size", 65_536) as small, small.client() as client:
        search = client.open_beams(Vocabulary.of_size(8), width=8)
        client.step_beams([search], noise(1, 8))
        with refused("LIMIT_EXCEEDED", "8 rows of logits.*--max-message-size"):
            client.step_beams([search], noise(8, 4096))
        assert client.step_beams([search], noise(8, 8))[0].error is None
