"""Beam search on a real model, against transformers' own."""

import pytest
import torch

from logitd.worker import search_beams

WIDTH, LENGTH = 4, 10
EARLY_STOPPING = {"unlikely": False, "at_once": True, "never": "never"}


@pytest.mark.parametrize(
    ("prompt", "length_penalty", "early_stopping", "repetition_penalty"),
    [
        (0, 1.0, "unlikely", 1.0),
        (0, 0.0, "unlikely", 1.4),
        (0, 2.0, "at_once", 1.0),
        (0, 2.0, "never", 1.0),
        (2, -1.0, "never", 1.0),
        (3, 0.6, "at_once", 1.4),
    ],
)
def test_the_beams_are_those_of_generate(
    client, model, prompt, length_penalty, early_stopping, repetition_penalty
):
    prompt = model.prompts[prompt]
    # Common tokens end a beam, so that beams finish at many lengths.
    marks = [model.tokenizer.encode(mark)[0] for mark in ".,"]
    ends = [model.tokenizer.eos_token_id, *marks]
    penalties = {"length_penalty": length_penalty, "repetition_penalty": repetition_penalty}
    expected = model.network.generate(
        torch.tensor([prompt]),
        do_sample=False,
        num_beams=WIDTH,
        num_return_sequences=WIDTH,
        max_new_tokens=LENGTH,
        early_stopping=EARLY_STOPPING[early_stopping],
        eos_token_id=ends,
        pad_token_id=ends[0],
        return_dict_in_generate=True,
        output_scores=True,
        **penalties,
    )
    search = client.open_beams(
        model.vocabulary,
        prompt,
        width=WIDTH,
        max_tokens=LENGTH,
        early_stopping=early_stopping,
        stop_token_ids=marks,
        **penalties,
    )
    found = search_beams(model.network, client, search)
    lengths = (expected.beam_indices >= 0).sum(dim=1)
    outputs = expected.sequences[:, len(prompt) :].tolist()
    assert [each.tokens for each in found] == [o[:n] for o, n in zip(outputs, lengths, strict=True)]
    scores = expected.sequences_scores.tolist()
    assert [each.score for each in found] == pytest.approx(scores, rel=1e-4, abs=1e-4)
