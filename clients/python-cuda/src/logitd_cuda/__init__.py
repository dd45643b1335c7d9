"""The CUDA kernels of logitd. Its Python client uses them; programs need not import this."""

from logitd_cuda.binding import Error, Graph, Mask, Sampler, Sequence, Step
from logitd_cuda.structs import (
    BF16,
    DRAW,
    F16,
    F32,
    NO_TOKEN,
    SKIP,
    SPARSE,
    Batch,
    Penalties,
    Plan,
    pack_row,
)

__version__ = "0.1.0"

__all__ = [
    "BF16",
    "DRAW",
    "F16",
    "F32",
    "NO_TOKEN",
    "SKIP",
    "SPARSE",
    "Batch",
    "Error",
    "Graph",
    "Mask",
    "Penalties",
    "Plan",
    "Sampler",
    "Sequence",
    "Step",
    "pack_row",
]
