"""The samplers that have state or read the history, and the details of a result."""

import numpy as np
import pytest

import logitd
from engines import softmax

WIDTH = 300
BARE = logitd.Vocabulary.of_size(WIDTH)
ROWS = np.random.default_rng(0).normal(0, 2, (24, WIDTH)).astype(np.float32)
ROWS[:, :4] += 5
STATEFUL = [
    {"mirostat_tau": 2, "mirostat_eta": 0.9},
    {"dry_multiplier": 3, "dry_allowed_length": 1},
    {"no_repeat_ngram_size": 2},
    {"frequency_penalty": 1, "penalty_window": 5},
    {"preset": "llama.cpp", "presence_penalty": 1, "xtc_probability": 0.5, "top_k": 20},
    {"top_k": 2, "redraw_window": 3},
]


def run(client, sequence, rows):
    return [client.step([sequence], row[None])[0] for row in rows]


def draws(client, probabilities, count, **options):
    vocabulary = logitd.Vocabulary.of_size(len(probabilities))
    sequences = [client.open(vocabulary, seed=s, wait=False, **options) for s in range(count)]
    return client.step(sequences, np.log([probabilities] * count, dtype=np.float32))


@pytest.mark.parametrize("options", STATEFUL, ids="+".join)
def test_state_survives_fork_rewind_rebuild_and_drafts(client, options):
    options = {"seed": 3, "logprobs_at": "final", **options}
    sequence = client.open(BARE, [1, 2, 1], **options)
    expected = run(client, sequence, ROWS)
    tokens, checkpoints = sequence.tokens, sequence.checkpoints
    assert tokens != [r.token for r in run(client, client.open(BARE, [1, 2, 1], seed=3), ROWS)]

    sequence.rewind(14)
    client.step([sequence], ROWS[:1], commit=False)
    assert run(client, sequence.fork(seed=3), ROWS[10:]) == expected[10:]
    assert run(client, sequence, ROWS[10:]) == expected[10:]

    again = client.open(BARE, [1, 2, 1], output=tokens, checkpoints=checkpoints, **options)
    again.rewind(19)
    assert again.checkpoints == checkpoints[:5]
    assert client.verify([again], [tokens[5:-1]], ROWS[5:]) == [expected[5:]]

    last = client.open(BARE, [1, 2, 1], output=tokens[:9], checkpoints=checkpoints[8:9], **options)
    assert run(client, last, ROWS[9:]) == expected[9:]


@pytest.mark.parametrize("options", [*STATEFUL, {"entropy": True, "top_k": 5}], ids="+".join)
def test_sparse_rows_give_the_same_tokens(server, client, options):
    with server.client(top_n=30) as sparse:
        results = [run(c, c.open(BARE, seed=1, **options), ROWS) for c in (client, sparse)]
    whole, thin = ([(r.token, r.entropy, r.checkpoint) for r in each] for each in results)
    assert whole == thin


def test_a_follower_takes_mirostats_state(client):
    options = {"seed": 3, "mirostat_tau": 2, "mirostat_eta": 0.9, "logprobs_at": "final"}
    target, drafter, plain = (
        client.open(BARE, **options),
        client.open(BARE, **options),
        client.open(BARE),
    )
    run(client, target, ROWS[:8])
    run(client, drafter, ROWS[:3] * 1.1)
    drafter.follow(target)
    plain.follow(target)
    assert (drafter.checkpoints, plain.tokens) == (target.checkpoints, target.tokens)
    assert run(client, drafter, ROWS[8:]) == run(client, target, ROWS[8:])


def test_a_checkpoint_that_does_not_fit_is_refused(client):
    sequence = client.open(BARE, mirostat_tau=3)
    run(client, sequence, ROWS[:4])
    first, *_, last = sequence.checkpoints
    for checkpoints, tau, cause in [
        ([last], 0, "mirostat is off"),
        ([last, first], 3, "in order"),
        ([last[:-1]], 3, "cut short"),
        ([b"\x02" + last[1:]], 3, "version 2"),
        ([last[:-8] + b"\xff" * 8], 3, "damaged"),
    ]:
        with pytest.raises(logitd.Error, match=cause):
            client.open(BARE, output=sequence.tokens, checkpoints=checkpoints, mirostat_tau=tau)
    partial = client.open(BARE, output=sequence.tokens, checkpoints=[last], mirostat_tau=3)
    with pytest.raises(logitd.Error, match="state at 2 tokens is not known"):
        partial.rewind(2)
    assert partial.tokens == sequence.tokens


def test_a_redraw_is_independent_of_the_first_draw(client):
    results = draws(client, [0.5, 0.5], 2000, output=[0], redraw_window=1)
    assert np.mean([r.token == 0 for r in results]) == pytest.approx(0.25, abs=0.035)


@pytest.mark.parametrize(
    ("history", "options", "kept"),
    [
        ({"output": [0, 1, 1]}, {"redraw_window": 2}, [0]),
        ({"prompt": [0]}, {"redraw_window": 2}, [0]),
        ({"output": [0, 1, 1]}, {"redraw_window": 3}, [0, 1, 2]),
        ({"output": [0, 1, 1]}, {"redraw_window": 3, "redraw_repeats": 2}, [0]),
        ({"output": [0]}, {"redraw_window": 3, "redraw_top_k": 2}, [0, 1]),
        ({"output": [0]}, {"redraw_window": 3, "redraw_top_p": 0.7}, [0, 1]),
        ({"output": [0]}, {"redraw_window": 3, "redraw_excludes": True}, [1, 2]),
        (
            {"output": [0]},
            {"redraw_window": 1, "redraw_excludes": True, "redraw_temperature": 0},
            [1],
        ),
        (
            {"output": [0]},
            {"redraw_window": 1, "redraw_excludes": True, "allowed_token_ids": [0]},
            [0],
        ),
    ],
)
def test_when_and_how_a_token_is_drawn_again(client, history, options, kept):
    (result,) = draws(client, [0.5, 0.3, 0.2], 1, temperature=0, max_kept=3, **history, **options)
    assert result.kept == kept


def test_xtc_tosses_a_coin_of_its_own(client):
    results = draws(client, [0.5, 0.3, 0.15, 0.05], 2000, xtc_probability=0.3, max_kept=4)
    spared = [r.token for r in results if r.kept == [0, 1, 2, 3]]
    assert len(spared) + sum(r.kept == [2, 3] for r in results) == len(results)
    assert len(spared) / len(results) == pytest.approx(0.7, abs=0.035)
    assert spared.count(0) / len(spared) == pytest.approx(0.5, abs=0.045)


@pytest.mark.parametrize(
    ("breakers", "penalty"),
    [(None, 2), ([], 16), (["ab"], 4), (["a"], 8), (["x", ":c"], 0), (["e"], 0)],
)
def test_no_repeat_reaches_across_a_breaker(client, breakers, penalty):
    vocabulary = logitd.Vocabulary.from_pieces([b"a", b"b", b"b:", b"c", b"e", b"f"], eos=[])
    options = {"dry_multiplier": 2, "dry_base": 2, "dry_allowed_length": 1}
    sequence = client.open(
        vocabulary,
        [0, 1, 2, 3, 4, 0, 1, 2, 3],
        dry_sequence_breakers=breakers,
        logprobs_at="adjusted",
        logprob_token_ids=[4, 5],
        **options,
    )
    repeat, other = client.step([sequence], np.zeros((1, 6), np.float32))[0].token_logprobs
    assert other - repeat == pytest.approx(penalty, abs=1e-5)


def test_repeated_ngrams_are_out_of_the_mask_until_nothing_is_left(client):
    sequence = client.open(logitd.Vocabulary.of_size(2), [0, 1, 0], no_repeat_ngram_size=2)
    assert client.masks([sequence]).tolist() == [[0b01]]
    first, second = run(client, sequence, np.zeros((2, 2), np.float32))
    assert first.token == 0
    assert "no_repeat_ngram_size" in str(second.error)


@pytest.mark.parametrize("at", ["raw", "adjusted", "final"])
@pytest.mark.parametrize("cut", [{"top_p": 0.8}, {}, {"eta_cutoff": 0.01}], ids="+".join)
def test_entropy_named_logprobs_and_the_kept_set(client, at, cut):
    options = {"seed": 5, "temperature": 1.5, "logit_bias": {7: -np.inf}, "logprobs_at": at, **cut}
    asked = {"entropy": True, "logprob_token_ids": [9, 0, 7, 9]}
    sequences = [client.open(BARE, **options | more) for more in [{}, asked, {"max_kept": WIDTH}]]
    sequences.append(client.open(BARE, max_kept=2, **options))
    plain, scored, whole, short = client.step(sequences, ROWS[[0] * 4])
    assert plain.token == scored.token == whole.token
    assert (plain.entropy, plain.token_logprobs, plain.kept, plain.kept_count) == (
        None,
        [],
        [],
        None,
    )

    logits = ROWS[0].astype(np.float64)
    ranked = [token for token in np.argsort(-logits) if token != 7]
    assert whole.kept == sorted(ranked[: whole.kept_count])
    assert (short.kept, short.kept_count) == (sorted(ranked[:2]), whole.kept_count)
    members = {"raw": range(WIDTH), "adjusted": ranked, "final": whole.kept}[at]
    logits = np.where(np.isin(range(WIDTH), members), logits / (1 if at == "raw" else 1.5), -np.inf)
    p = softmax(logits)
    assert np.exp(scored.token_logprobs) == pytest.approx(p[[9, 0, 7, 9]], rel=2e-5, abs=0)
    assert scored.entropy == pytest.approx(-(p[p > 0] * np.log(p[p > 0])).sum(), abs=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"typical_p": 0}, "typical_p is 0"),
        ({"dry_base": 0.5}, "dry_base is 0.5"),
        ({"xtc_probability": float("nan")}, "xtc_probability is nan"),
        ({"no_repeat_ngram_size": 4097}, "from 0 to 4096"),
        ({"redraw_window": 2, "redraw_repeats": 3}, "redraw_repeats is 3"),
        ({"preset": "tgi"}, "'llama.cpp'"),
        ({"order": ["top_q"]}, r"order\[0\]"),
        ({"order": ["top_k", "top_k"]}, "top_k twice"),
        ({"order": ["top_k"], "min_p": 0.1}, "min_p is on"),
        ({"entropy": True, "logprobs": None}, "entropy needs logprobs"),
        ({"logprob_token_ids": [WIDTH]}, "logprob_token_ids"),
        ({"max_kept": 65537}, "max_kept"),
        ({"dry_multiplier": 1, "dry_sequence_breakers": ["a"]}, "vocabulary with text"),
    ],
)
def test_bad_settings_are_refused_by_name(client, options, cause):
    with pytest.raises(logitd.Error, match=cause):
        client.open(BARE, **options)


@pytest.mark.parametrize("name", ["typical_p", "xtc_probability", "mirostat_tau", "dynatemp_range"])
def test_a_beam_search_refuses_what_shapes_a_draw(client, name):
    with pytest.raises(logitd.Error, match=f"leave {name} unset"):
        client.open_beams(BARE, width=2, **{name: 0.5})


@pytest.mark.parametrize("options", STATEFUL[1:4], ids="+".join)
def test_one_beam_takes_the_path_of_greedy_choice(client, options):
    greedy = client.open(BARE, [1, 2], temperature=0, **options)
    search = client.open_beams(BARE, [1, 2], width=1, **options)
    path = [client.step_beams([search], row[None])[0].tokens[0] for row in ROWS]
    assert path == [r.token for r in run(client, greedy, ROWS)] != ROWS.argmax(1).tolist()
