"""A plug-in that has vLLM sample through logitd. docs/guides/vllm.md is the manual.

Every vLLM on the machine imports this file, whether it uses logitd or not. So the classes, and the
check of the interfaces that they need, load only when one of them is asked for.
"""

from __future__ import annotations

from functools import wraps
from importlib import import_module
from typing import TYPE_CHECKING, Any

from logitd.vllm._interfaces import lacking

if TYPE_CHECKING:
    from logitd.vllm._internals import Scheduler, Worker

__all__ = ["Scheduler", "Worker"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_load("_internals"), name)


def _load(module: str) -> Any:
    try:
        return import_module(f"{__name__}.{module}")
    except ImportError as error:
        raise lacking([str(error)]) from error


def _register() -> None:
    """The entry point that vLLM calls. With it, naming the worker also chooses the scheduler."""
    from vllm import EngineArgs

    create = EngineArgs.create_engine_config

    @wraps(create)
    def create_with_scheduler(given: Any, *arguments: Any, **keywords: Any) -> Any:
        if given.worker_cls == "logitd.vllm.Worker":
            _load("_front_end").install()
            given.scheduler_cls = given.scheduler_cls or "logitd.vllm.Scheduler"
        return create(given, *arguments, **keywords)

    EngineArgs.create_engine_config = create_with_scheduler
