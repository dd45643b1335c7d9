"""Greedy and sampled `generate` through the service, against the same call without it."""

import json
import threading

import pytest
import torch
import transformers as hf

import tiny_models as tiny
from decoding import close_to, refused
from harness import MonitoredServer, eventually
from logitd import Choice, JsonSchema, PendingStep, Regex, Vocabulary
from tiny_models import END, PROMPTS, Collector, Pair, Reverse, StopAt, assert_same, tokens

ENDS = [END, *tokens("aeiou")]
WHOLE = {"return_dict_in_generate": True}
GREEDY = [
    {"eos_token_id": ENDS},
    {"eos_token_id": ENDS, "pad_token_id": 5},
    {"eos_token_id": -1},
    {"eos_token_id": ENDS, "min_new_tokens": 9},
    {"eos_token_id": ENDS, "min_length": 22},
    {"eos_token_id": ENDS, "exponential_decay_length_penalty": (1, 1.5)},
    {"max_new_tokens": None, "max_length": 18},
    {"repetition_penalty": 1.5},
    {"encoder_repetition_penalty": 2.0},
    {"no_repeat_ngram_size": 1},
    {"encoder_no_repeat_ngram_size": 1},
    {"bad_words_ids": [[first, second] for first in range(20) for second in range(2, 47)]},
    {"bad_words_ids": [[tiny.PAD, *tokens("x"), last] for last in range(2, 40)]},
    {"sequence_bias": [[[7], 3.0], [[9], -2.0]], "repetition_penalty": 1.4},
    {"sequence_bias": [[tokens("ab"), 9.0], [tokens("bc"), 9.0]], "repetition_penalty": 1.2},
    {"suppress_tokens": [*range(2, 30), 1000], "bad_words_ids": [[33], [40]]},
    {"begin_suppress_tokens": list(range(2, 40))},
    {"forced_eos_token_id": END},
    {"prefix_allowed_tokens_fn": lambda row, ids: [2 + row, 10 + len(ids) % 5]},
    {"logits_processor": [Reverse()], "repetition_penalty": 1.5, "renormalize_logits": True},
    {"logits_processor": [hf.RepetitionPenaltyLogitsProcessor(3.0, prompt_ignore_length=9)]},
    {"stopping_criteria": [StopAt(17, 20, 16, 19)]},
    {"stopping_criteria": [StopAt(17, 20, 16, 19)], "eos_token_id": None},
    {"stopping_criteria": [StopAt(17, 20, 16, 19)], "eos_token_id": -1},
    {"max_time": 0.0},
]


@pytest.fixture
def pair(client):
    return Pair(client, tiny.decoder())


@pytest.mark.parametrize("settings", GREEDY, ids="+".join)
def test_each_setting_has_the_effect_that_it_has_without_the_service(pair, settings):
    expected = pair.plain(**settings).tolist()
    assert expected != pair.plain().tolist()
    assert pair.served(**settings).tolist() == expected


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"use_cache": False},
        {"cache_implementation": "static"},
        {"prefill_chunk_size": 4},
        {"no_repeat_ngram_size": 2, "repetition_penalty": 1.3, "remove_invalid_values": True},
        {"no_repeat_ngram_size": 2, "repetition_penalty": 1.3, "min_new_tokens": 16},
    ],
    ids="+".join,
)
@pytest.mark.parametrize("prompts", [PROMPTS, PROMPTS[1:2]], ids=["padded", "alone"])
def test_greedy_output_is_the_same_however_the_model_runs(pair, prompts, settings):
    assert pair.served(prompts, **settings).tolist() == pair.plain(prompts, **settings).tolist()


def test_classifier_free_guidance_runs_in_the_worker(pair):
    guided = pair.plain(["the"], guidance_scale=3.0).tolist()
    assert (
        pair.served(["the"], guidance_scale=3.0).tolist() == guided != pair.plain(["the"]).tolist()
    )


def test_the_models_own_generation_config_counts(pair):
    before = pair.plain().tolist()
    pair.network.generation_config.update(repetition_penalty=2.0, eos_token_id=ENDS)
    assert pair.served().tolist() == pair.plain().tolist() != before


def test_stop_strings_end_a_row_where_transformers_does(pair):
    whole = pair.plain()
    stop = pair.tokenizer.decode(whole[-1, -12:-10])
    expected = pair.plain(stop_strings=[stop], tokenizer=pair.tokenizer).tolist()
    assert pair.served(stop_strings=[stop]).tolist() == expected != whole.tolist()


def test_embeddings_can_stand_for_the_prompt(pair):
    inputs = pair.inputs(PROMPTS)
    embedded = pair.network.get_input_embeddings()(inputs.pop("input_ids"))
    settings = {**inputs, "inputs_embeds": embedded, "max_new_tokens": 8, "min_new_tokens": 4}
    served = pair.network.generate(**settings, custom_generate=pair.sampler)
    assert served.tolist() == pair.network.generate(**settings).tolist()


def test_a_returned_cache_goes_on(pair):
    first = pair.served(["the"], max_new_tokens=5, **WHOLE)
    settings = {"cache": first.cache, "max_new_tokens": 11, "custom_generate": pair.sampler}
    assert (
        pair.network.generate(first.sequences, **settings).tolist() == pair.plain(["the"]).tolist()
    )


def test_the_output_has_each_tensor_that_is_asked_for(client):
    asked = {f"output_{name}": True for name in ("scores", "logits", "attentions", "hidden_states")}
    settings = {"repetition_penalty": 1.5, "min_new_tokens": 3, **WHOLE, **asked}
    sides = ["encoder", "decoder"]
    for network, fields in [
        (tiny.decoder(), ["attentions", "hidden_states"]),
        (
            tiny.encoder_decoder(),
            [f"{side}_hidden_states" for side in sides]
            + [f"{side}_attentions" for side in [*sides, "cross"]],
        ),
    ]:
        network.set_attn_implementation("eager")
        pair = Pair(client, network)
        assert_same(pair.served(**settings), pair.plain(**settings), "scores", "logits", *fields)


@pytest.mark.parametrize(
    "settings",
    [
        {"top_k": 5},
        {"top_k": 1000, "top_p": 0.0},
        {"temperature": 0.7, "top_k": 20, "top_p": 0.9, "min_p": 0.05},
        {"temperature": 1.5, "typical_p": 0.6, "epsilon_cutoff": 0.02, "eta_cutoff": 0.03},
        {"sequence_bias": [[[7], 2.0]], "repetition_penalty": 2.0, "temperature": 0.5},
        {"logits_processor": [Reverse()], "repetition_penalty": 2.0, "top_p": 0.8},
        {"logits_processor": [hf.TopPLogitsWarper(0.7)], "temperature": 2.0},
        {"logits_processor": [hf.TemperatureLogitsWarper(0.5)], "temperature": 1.5},
        {"logits_processor": [hf.TopKLogitsWarper(2, min_tokens_to_keep=4)]},
        {"top_h": 0.6, "temperature": 1.2, "top_p": 0.9},
        {"watermarking_config": hf.WatermarkingConfig(bias=2.5), "top_k": 9},
    ],
    ids="+".join,
)
def test_a_token_is_drawn_from_transformers_distribution(pair, settings):
    settings = {"do_sample": True, "max_new_tokens": 1, **WHOLE, **settings}
    expected = pair.plain(output_scores=True, **settings).scores[0].log_softmax(dim=1)
    output = pair.served(logprobs=len(tiny.PIECES), logprobs_at="final", **settings)
    for (result,), row in zip(output.results, expected.tolist(), strict=True):
        kept = {token: logprob for token, logprob in enumerate(row) if logprob > -torch.inf}
        assert {each.token: each.logprob for each in result.top} == pytest.approx(kept, abs=1e-4)


def test_sampling_settings_reach_the_service_and_do_not_run_in_the_worker(pair, monkeypatch):
    for kind in (hf.TopPLogitsWarper, hf.TopKLogitsWarper, hf.RepetitionPenaltyLogitsProcessor):
        monkeypatch.setattr(kind, "__call__", lambda *_: pytest.fail("it ran in the worker"))
    settings = {"do_sample": True, "top_p": 0.8, "repetition_penalty": 1.2, "min_new_tokens": 16}
    output = pair.served(output_logits=True, **WHOLE, **settings)
    raw = torch.stack(output.logits, dim=1).double().log_softmax(dim=2)
    expected = raw.gather(2, output.sequences[:, -16:, None])[..., 0]
    for results, row in zip(output.results, expected.tolist(), strict=True):
        assert [result.logprob for result in results] == close_to(row)


def test_a_seed_gives_a_row_its_tokens_in_any_batch(pair):
    texts = pair.texts(PROMPTS[:2], do_sample=True, num_return_sequences=3, seed=range(7, 13))
    assert len(set(texts)) == 6
    assert pair.texts(PROMPTS[1:2], do_sample=True, seed=7 + 4) == texts[4:5]


def test_rows_of_different_seeds_are_unrelated(pair):
    def rollouts(seed):
        return pair.texts(PROMPTS[:1] * 4, do_sample=True, min_new_tokens=8, seed=seed)

    assert len({*rollouts(0), *rollouts(1)}) == 8
    assert rollouts(1) == rollouts(1)


def test_without_a_seed_pytorchs_generator_decides(pair):
    def run(seed):
        torch.manual_seed(seed)
        return pair.texts(do_sample=True)

    assert run(1) == run(1) != run(2)


def test_each_prompt_can_have_a_constraint_of_its_own(pair):
    schema = JsonSchema({"type": "array", "items": {"enum": [1, 22]}, "maxItems": 2})
    constraints = [Choice(["yes"]), Regex("[0-9]{3}"), schema]
    settings = {"do_sample": True, "top_k": 2, "num_return_sequences": 2, "max_new_tokens": 200}
    texts = pair.texts(PROMPTS[:3], constraint=constraints, seed=0, **settings)
    assert texts[:2] == ["yes", "yes"]
    assert all(len(text) == 3 and text.isdigit() for text in texts[2:4])
    assert all(set(json.loads(text)) <= {1, 22} for text in texts[4:])


def test_must_finish_leaves_a_row_without_a_constraint_alone(pair):
    settings = {"must_finish": True, "max_new_tokens": 4}
    closed, free = pair.texts(PROMPTS[:2], constraint=[Regex("a+b"), None], **settings)
    assert closed in ("ab", "aab", "aaab")
    assert [free] == pair.texts(PROMPTS[1:2], max_new_tokens=4)
    with refused("INVALID_ARGUMENT", "no constraint to finish"):
        pair.texts(PROMPTS[:2], constraint=[None, None], **settings)


@pytest.mark.parametrize(
    ("constraint", "named"),
    [
        ({"type": "object"}, "logitd.JsonSchema"),
        (["[0-9]+"], "logitd.JsonSchema"),
        (JsonSchema('{"type":'), "row 0"),
        (JsonSchema({"properties": ["a"]}), "properties"),
    ],
    ids=["a dict", "a string", "no JSON", "no schema"],
)
def test_a_bad_constraint_is_refused_where_it_would_be_drafted(pair, constraint, named):
    with refused("INVALID_ARGUMENT", named):
        pair.texts(PROMPTS[:1], constraint=constraint)


def test_the_services_own_parameters_are_keywords_of_generate(pair):
    (text,) = pair.texts(["x"])
    assert pair.texts(["x"], stop=text[3:6]) == [text[: text.index(text[3:6])]]
    assert text[0] not in pair.texts(["x"], banned_strings=text[0])[0]
    biases = {"logit_bias": {2: 50, 3: 80}, "sequence_bias": [[[2], 50.0]]}
    assert pair.texts(["x"], **biases) == ["a" * 16]


def test_a_keyword_that_can_be_read_only_once_reaches_every_row(pair):
    assert pair.texts(allowed_token_ids=iter(tokens("k"))) == ["k" * 16] * len(PROMPTS)


def test_what_a_models_config_has_for_other_engines_is_skipped_as_transformers_does(pair):
    pair.network.generation_config.presence_penalty = 2.0
    assert pair.served().tolist() == pair.plain().tolist()


def test_a_sampler_takes_an_address_or_none_for_this_process(pair, server):
    settings = {"do_sample": True, "seed": 3, "constraint": Regex("[a-m]{2,12}[0-9]")}
    expected = pair.texts(**settings)
    for address in (None, server.address):
        assert Pair(address, pair.network).texts(**settings) == expected


def test_a_pipeline_passes_the_keywords_on(pair):
    pipeline = hf.pipeline("text-generation", model=pair.network, tokenizer=pair.tokenizer)
    answer = pipeline("so ", custom_generate=pair.sampler, constraint=Choice(["yes"]))
    assert answer == [{"generated_text": "so yes"}]


@pytest.mark.parametrize("settings", [{"seed": -1}, {"constraint": Regex("(")}], ids="+".join)
def test_an_error_ends_the_stream(pair, settings):
    streamer = Collector()
    with refused("INVALID_ARGUMENT", "seed|row 0"):
        pair.served(streamer=streamer, **settings)
    assert streamer.events[1:] == ["end"]


@pytest.mark.parametrize("micro_batches", [1, 2, 3, 9])
def test_a_streamer_gets_what_it_would_in_any_micro_batches(pair, micro_batches):
    settings = {"eos_token_id": ENDS[:3], "stopping_criteria": [StopAt(17, 29, 16, 25)]}
    theirs, ours = Collector(), Collector()
    expected = pair.plain(streamer=theirs, **settings)
    served = pair.served(streamer=ours, micro_batches=micro_batches, **settings)
    assert (served.tolist(), ours.events) == (expected.tolist(), theirs.events)


def test_micro_batches_change_no_sampled_token(pair):
    settings = {"do_sample": True, "seed": 3, "constraint": Regex("[a-m]{2,12}[0-9]")}
    assert pair.texts(micro_batches=2, **settings) == pair.texts(**settings)


def test_the_model_runs_one_micro_batch_before_the_others_answer_is_awaited(pair, monkeypatch):
    events, result = [], PendingStep.result
    monkeypatch.setattr(PendingStep, "result", lambda step: events.append("wait") or result(step))
    pair.network.register_forward_hook(lambda *_: events.append("run"))
    pair.served(micro_batches=2, max_new_tokens=3, eos_token_id=None)
    assert events == ["run", "run", *["wait", "run"] * 4, "wait", "wait"]


def test_text_streams_from_another_thread(pair):
    streamer = hf.TextIteratorStreamer(pair.tokenizer, skip_prompt=True, timeout=60)
    settings = {"streamer": streamer, "constraint": Choice(["one two three"])}
    thread = threading.Thread(target=pair.served, args=[["x"]], kwargs=settings)
    thread.start()
    assert "".join(streamer) == "one two three</s>"
    thread.join()


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"num_beams": 2, "do_sample": True}, "do_sample with num_beams"),
        ({"penalty_alpha": 0.6}, "penalty_alpha"),
        ({"dola_layers": "high"}, "dola_layers"),
        ({"num_beams": 4, "num_beam_groups": 2, "diversity_penalty": 1.0}, "num_beam_groups"),
        ({"num_beams": 2, "force_words_ids": [[4]]}, "force_words_ids"),
        ({"num_beams": 2, "low_memory": True}, "low_memory"),
        ({"num_beams": 2, "streamer": Collector()}, "streamer"),
        ({"num_beams": 2, "max_time": 5.0}, "MaxTimeCriteria"),
        ({"num_beams": 2, "prompt_lookup_num_tokens": 2}, "prompt_lookup_num_tokens"),
        ({"synced_gpus": True}, "synced_gpus"),
        ({"use_mtp": True}, "use_mtp"),
        ({"assistant_early_exit": 1}, "assistant_early_exit"),
        ({"prompt_lookup_num_tokens": 2}, "one prompt"),
        ({"do_sample": True, "top_h": 0.5, "constraint": Regex("a")}, "top_h"),
        ({"watermarking_config": hf.WatermarkingConfig(), "presence_penalty": 1}, "watermarking"),
        ({"output_scores": True, "constraint": Regex("a"), **WHOLE}, "output_scores"),
        ({"micro_batches": 2, "num_beams": 2}, "num_beams"),
        ({"micro_batches": 2, "logits_processor": [Reverse()]}, "Reverse"),
        ({"micro_batches": 2, "output_logits": True, **WHOLE}, "output_logits"),
        ({"micro_batches": 2, "cache_implementation": "static"}, "cache_implementation"),
        ({"micro_batches": 2, "cache": hf.DynamicCache()}, "input cache"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_honoured_is_refused_by_name(pair, settings, named):
    with refused("UNSUPPORTED", named):
        pair.served(**settings)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"logprobs": 3}, "return_dict_in_generate"),
        ({"micro_batches": 0}, "micro_batches"),
        ({"seed": -1}, "seed"),
        ({"seed": [1] * 9}, "seed has 9 entries"),
        ({"mirostat_tau": 3}, "mirostat_tau.*do_sample"),
        ({"dynatemp_range": 2}, "dynatemp_range.*do_sample"),
        ({"min_keep": 2, "num_beams": 2}, "min_keep.*do_sample"),
        ({"generation_config": hf.GenerationConfig(stop="a")}, "stop is not read"),
        ({"constraint": [Regex("a")]}, "1 entries for 4 prompts"),
        ({"constraint": {"type": "object"}}, "constraint"),
        ({"constraint": [None, None, Regex("("), None]}, "row 2"),
        ({"frequency_penalty": "high"}, "frequency_penalty"),
        (
            {"constraint": [Regex("a"), *[None] * 3], "eos_token_id": None, "pad_token_id": None},
            "pad_token_id",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_keyword_is_refused_by_name(pair, settings, named):
    with refused("INVALID_ARGUMENT", named):
        pair.served(**settings)


def test_a_parameter_that_transformers_has_another_name_for_is_refused(pair):
    with pytest.raises(ValueError, match="max_tokens"):
        pair.served(max_tokens=3)


def test_a_row_that_fails_raises_and_leaves_no_sequence_open():
    with MonitoredServer() as server, server.client() as client:
        pair = Pair(client, tiny.decoder())
        broken = [lambda _, scores: scores.index_fill(0, torch.tensor(1), torch.nan)]
        with refused("BAD_LOGITS", "row 1") as kept_alive:
            pair.served(logits_processor=broken)
        client.open(Vocabulary.of_size(2))
        eventually(lambda: server.metrics()["logitd_sequences"] <= 1)
        del kept_alive


def test_a_real_model_gives_its_own_greedy_output(client, model):
    pair = Pair(client, model.network, model.padding_tokenizer())
    settings = {"max_new_tokens": 6, "repetition_penalty": 1.2}
    prompts = ["The capital of France is", "def"]
    assert pair.served(prompts, **settings).tolist() == pair.plain(prompts, **settings).tolist()
