"""A plug-in that has vLLM sample through logitd. docs/guides/vllm.md is the manual."""

import vllm

from logitd.errors import Error, ErrorCode

# The classes extended here are internal to vLLM, and change from one release to the next.
_RELEASE = "0.36.0"
if vllm.__version__.partition("+")[0] != _RELEASE:
    raise Error(
        ErrorCode.UNSUPPORTED,
        f"vLLM is at {vllm.__version__}; logitd's plug-in works only with {_RELEASE}",
    )

from logitd.vllm._scheduler import Scheduler  # noqa: E402
from logitd.vllm._worker import Worker  # noqa: E402

__all__ = ["Scheduler", "Worker"]
