"""`generate` keeps the GPU's queue filled, and leaves no trace of having run ahead."""

import gpu
import pytest
import torch
import transformers

import tiny_models as tiny
from logitd import PendingStep, Regex

STEPS = 6
WHOLE = {"return_dict_in_generate": True}
ENDS = list(range(1, 14))


class Events(torch.overrides.TorchFunctionMode):
    """Notes forward passes, waits for results, and what waits for the GPU between the passes."""

    READS = frozenset(["tolist", "item", "cpu", "nonzero", "__bool__", "__int__", "__index__"])

    def __init__(self, network, monkeypatch):
        super().__init__()
        self.seen, self._in_model, result = [], False, PendingStep.result
        network.register_forward_pre_hook(lambda *_: self._note("run", in_model=True))
        network.register_forward_hook(lambda *_: setattr(self, "_in_model", False))
        monkeypatch.setattr(PendingStep, "result", lambda step: self._note("wait") or result(step))

    def __torch_function__(self, function, _, arguments=(), keywords=None):
        name, keywords = function.__name__, keywords or {}
        if not self._in_model and arguments:
            reads = name in (*self.READS, "new_tensor") and arguments[0].is_cuda
            writes = name in ("tensor", "as_tensor") and isinstance(arguments[0], list)
            if reads or (writes and keywords.get("device", "cpu") != "cpu"):
                self.seen.append(name)
        return function(*arguments, **keywords)

    def _note(self, event, in_model=False):
        self.seen.append(event)
        self._in_model = in_model


class StopFirstRow(transformers.StoppingCriteria):
    def __call__(self, input_ids, scores, **_):
        stops = input_ids[:, 0] < 0
        stops[0] = input_ids.shape[1] > 16
        return stops


def generate(pair, prompts=tiny.PROMPTS, **settings):
    inputs = {name: gpu.on_gpu(value) for name, value in pair.inputs(prompts).items()}
    settings = {"do_sample": True, "seed": 1, "max_new_tokens": 24} | settings
    return pair.network.generate(**inputs, custom_generate=pair.sampler, **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"top_p": 0.9, "repetition_penalty": 1.2},
        {"logprobs": 2, "output_logits": True, **WHOLE},
        {"cache_implementation": "static", **WHOLE},
        {"stopping_criteria": [StopFirstRow()], "streamer": tiny.Collector()},
        {"logits_processor": [tiny.Reverse()]},
    ],
    ids="+".join,
)
def test_the_next_pass_is_queued_before_anything_is_awaited(client, monkeypatch, settings):
    pair = tiny.Pair(client, gpu.place(tiny.decoder()))
    with Events(pair.network, monkeypatch) as events:
        generate(pair, max_new_tokens=STEPS, eos_token_id=-1, **settings)
    expected = ["run", *["run", "wait"] * (STEPS - 1), "wait"]
    assert events.seen[events.seen.index("run") :] == expected
    assert client.statistics().drawn_rows == client.statistics().rows


@pytest.mark.parametrize("settings", [{"eos_token_id": ENDS}, {"max_new_tokens": 7}], ids="+".join)
@pytest.mark.parametrize("shape", [{}, {"kind": "mistral", "sliding_window": 4}], ids=str)
def test_a_returned_cache_has_forgotten_the_spare_pass(client, shape, settings):
    ours, theirs = (tiny.Pair(client, gpu.place(tiny.decoder(**shape))) for _ in range(2))
    theirs.network.lm_head.register_forward_hook(lambda _, __, rows: rows.cpu())
    mine, expected = (generate(pair, **settings, **WHOLE) for pair in (ours, theirs))
    assert mine.sequences.tolist() == expected.sequences.tolist()
    assert mine.cache.get_seq_length() == expected.cache.get_seq_length()
    for layer, other in zip(mine.cache.layers, expected.cache.layers, strict=True):
        assert layer.keys.tolist() == other.keys.tolist()
        assert not getattr(layer, "record_past", False)


def test_drafts_of_forced_text_are_verified_on_the_gpu(client):
    pair, passes = tiny.Pair(client, gpu.place(tiny.decoder())), []
    settings = {"constraint": Regex("[a-z]{3} is forced [a-z]{3}"), "prompts": ["x"]}
    expected = generate(pair, draft_forced_text=False, **settings)
    pair.network.register_forward_hook(lambda *_: passes.append(1))
    assert generate(pair, **settings).tolist() == expected.tolist()
    assert len(passes) == 7
    assert client.statistics().drawn_rows == client.statistics().rows
