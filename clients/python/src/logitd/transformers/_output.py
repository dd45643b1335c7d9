"""What `generate` returns with `return_dict_in_generate`, and the service's results beside it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from transformers import generation

from logitd.results import Result


class Results(list[Result]):
    """One row's. Whisper's `generate` takes each field of an output for a tensor."""

    def cpu(self) -> Results:
        return self


@dataclass
class DecoderOnlyOutput(generation.GenerateDecoderOnlyOutput):  # type: ignore[misc]
    results: list[list[Result]] | None = None


@dataclass
class EncoderDecoderOutput(generation.GenerateEncoderDecoderOutput):  # type: ignore[misc]
    results: list[list[Result]] | None = None


@dataclass
class BeamDecoderOnlyOutput(generation.GenerateBeamDecoderOnlyOutput):  # type: ignore[misc]
    results: list[list[Result]] | None = None


@dataclass
class BeamEncoderDecoderOutput(generation.GenerateBeamEncoderDecoderOutput):  # type: ignore[misc]
    results: list[list[Result]] | None = None


# For each setting, the fields that it asks for from a decoder alone, and from one with an encoder.
_FIELDS = {
    "output_scores": (["scores"], ["scores"]),
    "output_logits": (["logits"], ["logits"]),
    "output_attentions": (["attentions"], ["decoder_attentions", "cross_attentions"]),
    "output_hidden_states": (["hidden_states"], ["decoder_hidden_states"]),
}


class Record:
    """The tensors of each step that the settings ask for."""

    def __init__(self, config: Any, has_encoder: bool) -> None:
        self._config, self._has_encoder = config, has_encoder
        wanted = _FIELDS if config.return_dict_in_generate else ()
        self.settings = [setting for setting in wanted if getattr(config, setting)]
        self.steps: dict[str, list[Any]] = {
            field: [] for setting in self.settings for field in _FIELDS[setting][has_encoder]
        }

    @property
    def has_states(self) -> bool:
        """Whether it keeps tensors from inside the model, which come one run to a token."""
        return bool(self.steps.keys() - {"scores", "logits"})

    def add_states(self, outputs: Any) -> None:
        for field in self.steps.keys() - {"scores", "logits"}:
            self.steps[field].append(getattr(outputs, field))

    def truncate(self, length: int) -> None:
        for steps in self.steps.values():
            del steps[length:]

    def output(
        self, inputs: dict[str, Any], sequences: Any, results: list[list[Result]], **fields: Any
    ) -> Any:
        if not self._config.return_dict_in_generate:
            return sequences
        fields["results"] = list(map(Results, results))
        fields |= {field: tuple(steps) for field, steps in self.steps.items()}
        beams = self._config.num_beams > 1
        if not self._has_encoder:
            return (BeamDecoderOnlyOutput if beams else DecoderOnlyOutput)(sequences, **fields)
        for field in ("attentions", "hidden_states"):
            if f"output_{field}" in self.settings:
                fields[f"encoder_{field}"] = inputs["encoder_outputs"].get(field)
        return (BeamEncoderDecoderOutput if beams else EncoderDecoderOutput)(sequences, **fields)
