"""Runs `model.generate` of transformers through the service. docs/transformers.md is the manual."""

from logitd.transformers.sampler import Sampler

__all__ = ["Sampler"]
