"""whisper-tiny on synthetic speech, with the service and without it."""

import io
import re
import subprocess
import wave

import numpy as np
import pytest
import torch
import transformers as hf

from decoding import refused
from logitd import Choice, Regex
from logitd.transformers import Sampler

NAME = "openai/whisper-tiny"
RATE = 16_000
GREETING = " Good morning, my dear friends."
WHOLE = {"return_dict_in_generate": True}
TIMED = {"return_timestamps": True}
SEGMENTS = {"return_segments": True, **TIMED}


def speech(text):
    with wave.open(io.BytesIO(subprocess.check_output(["espeak-ng", "--stdout", text]))) as sound:
        samples = np.frombuffer(sound.readframes(60 * sound.getframerate()), np.int16) / 2**15
        times = np.arange(0, len(samples), sound.getframerate() / RATE)
    return np.interp(times, np.arange(len(samples)), samples).astype(np.float32)


class Whisper:
    def __init__(self):
        self.processor = hf.WhisperProcessor.from_pretrained(NAME)
        self.network = hf.WhisperForConditionalGeneration.from_pretrained(NAME)
        self._remember_encodings()
        one, two = speech(GREETING), speech("Thank you very much.")
        long = np.concatenate([one, np.zeros(30 * RATE, np.float32), two])
        self.one, self.two = self._features([one]), self._features([one, two])
        self.mixed = self._features([two, long], truncation=False, padding="longest")

    def plain(self, audio, **settings):
        return self.network.generate(**audio, **{"language": "en", "max_new_tokens": 12} | settings)

    def texts(self, ids):
        return self.processor.batch_decode(ids, skip_special_tokens=True)

    def _features(self, sounds, **settings):
        return self.processor(
            sounds, sampling_rate=RATE, return_attention_mask=True, return_tensors="pt", **settings
        )

    def _remember_encodings(self):
        """The encoder takes most of the time, and no loop has a part in it."""
        encoder, known = self.network.model.encoder, {}
        forward = encoder.forward

        def encode(input_features, **_):
            for row in input_features:
                if (key := row.numpy().tobytes()) not in known:
                    known[key] = forward(row[None]).last_hidden_state
            rows = [known[row.numpy().tobytes()] for row in input_features]
            return hf.modeling_outputs.BaseModelOutput(torch.cat(rows))

        encoder.forward = encode


@pytest.fixture(scope="module")
def whisper():
    return Whisper()


@pytest.fixture
def served(whisper, client):
    sampler = Sampler(client, whisper.processor.tokenizer)
    return lambda audio, **settings: whisper.plain(audio, custom_generate=sampler, **settings)


def essence(output):
    """Its tensors, but for what is the same only within rounding."""
    if isinstance(output, torch.Tensor):
        return output.tolist()
    if isinstance(output, list):
        return list(map(essence, output))
    kept = ("sequences", "token_timestamps", "segments", "tokens", "start", "end")
    return {name: essence(output[name]) for name in kept if name in output}


@pytest.mark.parametrize(
    ("audio", "settings"),
    [
        ("two", {"language": None, "output_scores": True, **WHOLE}),
        ("two", {"return_token_timestamps": True, **SEGMENTS}),
        ("one", {"return_token_timestamps": True, "num_beams": 2, **TIMED}),
        ("one", {"logprob_threshold": -1.0, "temperature": (0.0, 0.4), **TIMED, **WHOLE}),
        ("mixed", {"condition_on_prev_tokens": True, **SEGMENTS}),
        (
            "mixed",
            {"logprob_threshold": -0.01, "no_speech_threshold": 0.0, "temperature": 0.0, **TIMED},
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "+".join(each),
)
def test_each_mode_gives_what_it_does_without_the_service(whisper, served, audio, settings):
    audio = getattr(whisper, audio)
    ours, theirs = served(audio, **settings), whisper.plain(audio, **settings)
    assert essence(ours) == essence(theirs)
    if "output_scores" in settings:
        torch.testing.assert_close(ours.scores, theirs.scores, atol=1e-4, rtol=1e-4)
        assert "morning" in whisper.texts(ours.sequences)[0]


def test_a_recording_that_falls_back_alone_keeps_its_constraint_and_seed(whisper, served):
    """Only the second is unlikely enough under its constraint to be decoded again."""
    sizes = []
    settings = {
        "constraint": [Choice([GREETING]), Regex(" [qxz]{6}")],
        "logits_processor": [lambda ids, scores: sizes.append(len(ids)) or scores],
        "logprob_threshold": -0.1,
        "temperature": (0.0, 1.0),
    }
    first, second = whisper.texts(served(whisper.two, seed=[1, 2], **settings))
    assert (first, sizes[0], sizes[-1]) == (GREETING, 2, 1)
    assert re.fullmatch(" [qxz]{6}", second)
    assert whisper.texts(served(whisper.two, seed=[3, 2], **settings)) == [first, second]


def test_a_constraint_that_allows_the_transcript_changes_no_timestamp(whisper, served):
    ours = served(whisper.mixed, constraint=Regex("[ -~]*"), **SEGMENTS)
    assert essence(ours) == essence(whisper.plain(whisper.mixed, **SEGMENTS))
    assert ours["segments"][1][-1]["end"] > 30


@pytest.mark.parametrize("beams", [1, 2])
def test_timestamps_stand_around_a_match(whisper, served, beams):
    choices = [Choice([" Good evening.", " Goodbye."]), Choice([" Thanks a lot. Really, a lot."])]
    settings = {"max_new_tokens": 40, "num_beams": beams, **TIMED, **WHOLE}
    output = served(whisper.two, constraint=choices, **settings)
    first, second = whisper.texts(output["sequences"])
    assert first in (" Good evening.", " Goodbye.")
    assert second == " Thanks a lot. Really, a lot."
    segment = output["segments"][0][0]
    assert 0 <= segment["start"] < segment["end"]
    matches = [each.matches for each in segment["result"]["results"]]
    assert (matches[:2], matches[-1]) == ([False, False], True)


def test_keywords_that_would_have_no_effect_are_refused(whisper, served):
    with refused("UNSUPPORTED", "must_finish"):
        served(whisper.one, constraint=Regex(".*"), must_finish=True, **TIMED)
    with refused("INVALID_ARGUMENT", "return_timestamps"):
        served(whisper.one, logprobs=2, **WHOLE)
