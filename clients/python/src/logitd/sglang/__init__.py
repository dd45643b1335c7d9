"""SGLang's grammar and sampling backends named "logitd". docs/guides/sglang.md is the manual."""

from __future__ import annotations

NAME = "logitd"


def register() -> None:
    """SGLang calls this in each of its processes. Nothing changes unless a flag names logitd."""
    from sglang.srt.arg_groups.choices import add_grammar_backend_choices
    from sglang.srt.constrained.base_grammar_backend import register_grammar_backend
    from sglang.srt.layers.sampler import register_sampler_backend
    from sglang.srt.plugins.hook_registry import HookRegistry, HookType

    from logitd.sglang import _backend, _budgets, _sampler

    add_grammar_backend_choices([NAME])
    register_grammar_backend(NAME, _backend.create)
    register_sampler_backend(NAME, _sampler.Sampler)
    for target, hook in (_backend.HOOKS | _budgets.HOOKS | _sampler.HOOKS).items():
        HookRegistry.register(target, hook, HookType.AROUND)
