"""Runs `model.generate` of transformers through logitd; see docs/guides/transformers.md."""

from logitd.transformers.sampler import Sampler

__all__ = ["Sampler"]
