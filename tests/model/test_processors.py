"""On a real model's logits, the service keeps what transformers' processors keep."""

import pytest
import torch
import transformers as hf

# In the order in which transformers applies them, which is the service's too.
PROCESSORS = {
    "logit_bias": lambda bias: hf.SequenceBiasLogitsProcessor([[[t], b] for t, b in bias.items()]),
    "repetition_penalty": hf.RepetitionPenaltyLogitsProcessor,
    "bad_words_ids": hf.NoBadWordsLogitsProcessor,
    "temperature": hf.TemperatureLogitsWarper,
    "top_k": hf.TopKLogitsWarper,
    "top_p": hf.TopPLogitsWarper,
    "min_p": hf.MinPLogitsWarper,
}


@pytest.fixture(scope="module")
def rows(model):
    return model.logits_after_each_token()


def process(prompt, logits, options):
    """In float64, so that transformers' own rounding does not move the edge of top-p."""
    chain = [make(options[name]) for name, make in PROCESSORS.items() if name in options]
    return hf.LogitsProcessorList(chain)(torch.tensor([prompt]), logits[None].double())[0]


@pytest.mark.parametrize(
    "options",
    [
        {"top_k": 50},
        {"top_p": 0.9},
        {"min_p": 0.05},
        {"temperature": 0.7, "top_k": 40, "top_p": 0.95, "min_p": 0.01},
        {"temperature": 1.3, "top_p": 0.5},
        {
            "logit_bias": {30: 3.0, 262: -2.0},
            "repetition_penalty": 1.3,
            "bad_words_ids": [[28], [13]],
            "top_k": 100,
        },
    ],
    ids="+".join,
)
def test_kept_sets_and_their_logprobs_match(client, model, rows, options):
    prompts, logits = rows
    most = client.info().limits.top_logprobs
    settings = {"logprobs": most, "logprobs_at": "final", "seed": 1, **options}
    results = client.step([client.open(model.vocabulary, p, **settings) for p in prompts], logits)
    for prompt, row, result in zip(prompts, logits, results, strict=True):
        scores = process(prompt, row, options)
        expected = scores.sort(descending=True, stable=True).values
        expected = expected[expected > -torch.inf][: options.get("top_k")]
        # Tokens are compared by their scores, since transformers breaks ties its own way.
        unprocessed = {
            name: value for name, value in options.items() if not name.endswith(("_k", "_p"))
        }
        ours = process(prompt, row, unprocessed)[[each.token for each in result.top]]
        torch.testing.assert_close(ours, expected[:most], atol=2e-5, rtol=0)
        # A set too long to list is pinned by its mass, which each logprob includes.
        logprobs = torch.tensor([each.logprob for each in result.top], dtype=torch.float64)
        torch.testing.assert_close(logprobs, expected.log_softmax(0)[:most], atol=5e-5, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_tensor_of_any_format_gives_what_its_values_give(client, model, rows, dtype):
    narrow = rows[1].to(dtype)

    def step(logits):
        options = {"seed": 1, "top_p": 0.9, "logprobs": 3}
        return client.step([client.open(model.vocabulary, **options) for _ in logits], logits)

    results = step(narrow)
    assert results == step(narrow.float().numpy())
    assert results == step(torch.stack([narrow, narrow], dim=1).requires_grad_()[:, -1])
    assert results == step(narrow.T.contiguous().T)
    exact = narrow.double().log_softmax(dim=1)
    for row, result in zip(exact, results, strict=True):
        assert result.logprob == pytest.approx(row[result.token].item(), abs=1e-5, rel=1e-6)
