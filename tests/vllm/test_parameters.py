"""Each sampling parameter means through logitd what it means in vLLM, and is applied once."""

import pytest
import vllm
from small_model import END, OTHER_END, assert_same_logprobs, generate, logprobs_of, tokens_of

from logitd.vllm._parameters import unknown_defaults

PROMPT = "A prompt, and a prompt."
GREEDY = {"temperature": 0, "max_tokens": 8}


def test_every_parameter_of_the_release_is_accounted_for():
    assert unknown_defaults(vllm.SamplingParams()) == {}


def test_greedy_requests_get_what_vllms_own_sampler_gives(model, server):
    few = [40, 41, 42]
    with model.engine() as stock:
        (plain,) = tokens_of(generate(stock, [(PROMPT, GREEDY)]))
        cases = [
            {},
            {"logit_bias": {plain[0]: -3.0, 50: 2.5}},
            {"allowed_token_ids": few},
            {"allowed_token_ids": few, "frequency_penalty": 2.0},
            {"allowed_token_ids": few, "presence_penalty": -2.0},
            {"allowed_token_ids": [*few, *model.tokenizer.encode("pro")]},
            {"allowed_token_ids": [*few, *model.tokenizer.encode("pro")], "repetition_penalty": 9},
            {"stop_token_ids": [plain[2]]},
            {"stop_token_ids": [plain[2]], "min_tokens": 5},
            {"logit_bias": {END: 99.0}},
            {"logit_bias": {END: 99.0}, "min_tokens": 3},
            {"logit_bias": {END: 99.0}, "ignore_eos": True},
            {"logit_bias": {END: 99.0}, "ignore_eos": True, "min_tokens": 3},
            {"logit_bias": {letter(model, "x"): 99.0}, "stop": ["xxx"]},
            {"logit_bias": {letter(model, "x"): 99.0}, "bad_words": ["xx"]},
            # This one would start in the prompt, where vLLM does not look.
            {"logit_bias": {letter(model, "x"): 99.0}, "bad_words": [".x"]}
            | {"repetition_penalty": 1.1},
        ]
        requests = [(PROMPT, GREEDY | case | {"logprobs": 3}) for case in cases]
        theirs = generate(stock, requests)
    with model.engine_on(server) as llm:
        ours = generate(llm, requests)
    assert len({tuple(each) for each in tokens_of(theirs)}) == len(cases)
    for mine, other in zip(ours, theirs, strict=True):
        assert (mine.token_ids, mine.text) == (other.token_ids, other.text)
        assert (mine.finish_reason, mine.stop_reason) == (other.finish_reason, other.stop_reason)
        assert_same_logprobs(mine, other)
        assert ranks_of(mine) == ranks_of(other)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_a_16_bit_model_gets_what_vllms_own_sampler_gives(model, server, dtype):
    cases = [{}, {"repetition_penalty": 1.5, "frequency_penalty": 1.0}]
    requests = [(PROMPT, GREEDY | case | {"max_tokens": 4, "logprobs": 0}) for case in cases]
    with model.engine(dtype=dtype) as stock:
        theirs = generate(stock, requests)
    with model.engine_on(server, dtype=dtype) as llm:
        ours = generate(llm, requests)
    assert tokens_of(ours) == tokens_of(theirs)
    for mine, other in zip(ours, theirs, strict=True):
        assert_same_logprobs(mine, other)


def test_no_bad_word_starts_in_a_prompt_made_of_their_tokens(model, server, caplog):
    x = letter(model, "x")
    given = GREEDY | {"max_tokens": 3, "logit_bias": {x: 99.0}, "repetition_penalty": 1.1}
    cases = [("ab", ["abx"]), ("ab", ["bx", "xa"]), ("ab", ["abxx", "abbx", "b"]), ("a", ["xax"])]
    requests = [(prompt, given | {"bad_words": words}) for prompt, words in cases]
    with model.engine() as stock:
        theirs = generate(stock, requests)
    with model.engine_on(server) as llm:
        *ours, refused = generate(llm, [*requests, ("ab", given | {"bad_words": ["ax", "bx"]})])
    assert tokens_of(ours) == tokens_of(theirs) == [[x] * 3] * len(cases)
    assert (refused.finish_reason, list(refused.token_ids)) == ("error", [])
    assert "every token of the prompt starts one of bad_words" in caplog.text


def letter(model, text):
    (token,) = model.tokenizer.encode(text)
    return token


def ranks_of(completion):
    return [{token: each.rank for token, each in step.items()} for step in completion.logprobs]


def test_draws_come_from_the_distribution_that_vllm_would_use(model, server):
    cases = [
        {"temperature": 0.7},
        {"temperature": 0, "logit_bias": {40: 3.0}},
        {"top_k": 5},
        {"top_p": 0.6},
        {"min_p": 0.2},
        {"temperature": 1.5, "top_k": 30, "top_p": 0.7, "min_p": 0.1},
        {"temperature": 0.5, "repetition_penalty": 1.7, "logit_bias": {40: 3.0}},
        {"min_tokens": 1, "stop_token_ids": [40], "bad_words": ["x"]},
    ]
    requests = [(PROMPT, case | {"max_tokens": 1, "logprobs": -1}) for case in cases]
    settings = {"logprobs_mode": "processed_logprobs", "max_logprobs": -1}
    with model.engine(**settings) as stock:
        theirs = generate(stock, requests)
    with model.engine_on(server, **settings) as llm:
        ours = generate(llm, requests)
    for mine, other in zip(ours, theirs, strict=True):
        assert_same_logprobs(mine, other)
        assert len(mine.logprobs[0]) == len(other.logprobs[0])


def test_sampling_masks_are_those_of_vllms_own_sampler(model, server):
    cases = [{"top_k": 5}, {"top_k": 40, "top_p": 0.6}, {"top_k": 9, "allowed_token_ids": [3, 40]}]
    requests = [(PROMPT, case | {"max_tokens": 1}) for case in cases]
    settings = {"logprobs_mode": "processed_logprobs", "return_sampling_mask": True}
    with model.engine(**settings) as stock:
        theirs = [each.sampling_mask.token_ids for each in generate(stock, requests)]
    with model.engine_on(server, **settings) as llm:
        assert [each.sampling_mask.token_ids for each in generate(llm, requests)] == theirs


def test_a_seed_gives_the_tokens_that_it_gives_without_vllm(model, server, client):
    common = {"temperature": 1.3, "top_p": 0.9, "repetition_penalty": 1.3, "max_tokens": 8}
    with model.engine_on(server) as llm:
        ours = generate(llm, [(PROMPT, common | {"seed": seed}) for seed in (0, 7, -2)])
    expected = [model.decode(client, PROMPT, seed=seed, **common) for seed in (0, 7, 2**64 - 2)]
    assert tokens_of(ours) == expected


def test_unseeded_requests_differ_and_follow_the_engines_seed(model, server):
    runs = []
    for seed in (1, 1, 2):
        with model.engine_on(server, seed=seed) as llm:
            (output,) = llm.generate(PROMPT, vllm.SamplingParams(n=3, max_tokens=6))
        runs.append(tokens_of(output.outputs))
    assert runs[0] == runs[1]
    assert len({tuple(each) for each in runs[0] + runs[2]}) == 6


def test_each_of_the_models_end_tokens_ends_a_request(model, server):
    with model.engine_on(server) as llm:
        ours = generate(llm, [(PROMPT, {"logit_bias": {end: 99.0}}) for end in (END, OTHER_END)])
    assert tokens_of(ours) == [[END], [OTHER_END]]
    assert [each.finish_reason for each in ours] == ["stop", "stop"]


@pytest.mark.parametrize("options", [{}, {"transport": "shared"}, {"top_n": 4}], ids=str)
def test_logprobs_and_ranks_are_the_models_however_rows_travel(model, local_server, options):
    row = model.logits(model.tokenizer.encode(PROMPT))[0].log_softmax(0)
    order = row.argsort(descending=True).tolist()
    unlikely = order[100]
    cases = [
        {"logprobs": 0, "logit_bias": {unlikely: 99.0}},
        {"logprobs": 2},
        {"logprob_token_ids": [5, 9, 3]},
        {"prompt_logprobs": 1},
    ]
    with model.engine_on(local_server, options) as llm:
        *ours, unscored = generate(llm, [(PROMPT, GREEDY | case) for case in cases])
    listed = [[unlikely], order[:2], [order[0], 5, 9, 3]]
    for completion, tokens in zip(ours, listed, strict=True):
        expected = {token: float(row[token]) for token in tokens}
        assert logprobs_of(completion)[0] == pytest.approx(expected, abs=1e-4)
    assert ranks_of(ours[0])[0] == {unlikely: 101}
    assert unscored.logprobs is None


def test_an_engine_without_a_tokenizer_works_on_ids(model, server, client):
    prompt = {"prompt_token_ids": model.tokenizer.encode(PROMPT)}
    with model.engine_on(server, skip_tokenizer_init=True) as llm:
        ours = generate(llm, [(prompt, {"seed": 3, "max_tokens": 6})])
    assert tokens_of(ours) == [model.decode(client, PROMPT, seed=3, max_tokens=6)]
