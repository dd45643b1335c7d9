"""Lists the facts that programs may rely on, one a line. Growth adds lines, and changes none.

At a release, run it with `c`, `python`, `flags` and, where PyTorch is installed, `transformers`,
and save each list in tests/clients/released.
"""

import enum
import importlib
import inspect
import re
import sys
from unittest.mock import Mock

import logitd
from commands import flags_by_command
from harness import ROOT

_MADE_BY_THE_CLIENT = re.compile(r"(Async)?(Sequence|BeamSearch|PendingStep)|BeamStep|Result")
_MADE_BY_METHODS = {"Catalog", "Constraint", "Hypothesis", "Vocabulary"}
_GROWING_STRUCTS = {"logitd_result", "logitd_hypothesis", "logitd_statistics"}


def python_facts(module=logitd):
    for name in module.__all__:
        value = getattr(module, name)
        yield name
        yield from _class(name, value) if inspect.isclass(value) else _call(name, value)


def transformers_facts():
    adapter, worker = map(importlib.import_module, ["logitd.transformers", "logitd.worker"])
    for module in (adapter, worker):
        yield from (f"{module.__name__}.{fact}" for fact in python_facts(module))
    keywords = inspect.signature(adapter.Sampler(Mock(logitd.Client), None)).parameters
    yield from (f"generate keyword: {name}" for name in keywords)


def _class(name, kind):
    if issubclass(kind, enum.Enum):
        yield from (f"{name}.{each.name} = {each.value}" for each in kind)
        return
    if issubclass(kind, tuple):
        yield f"{name} is the tuple {kind._fields}"
        return
    yield from (f"{name}.{field}" for field in inspect.get_annotations(kind) if field[0] != "_")
    if issubclass(kind, dict):
        return
    made_here = not _MADE_BY_THE_CLIENT.fullmatch(name) and name not in _MADE_BY_METHODS
    if made_here and not name.endswith(("Info", "Limits", "Statistics")):
        yield from _call(name, kind)
    for member, value in inspect.getmembers(kind):
        inherited = hasattr(Exception, member)
        if not inherited and (member[0] != "_" or member.endswith(("enter__", "exit__"))):
            yield f"{name}.{member}" + " is awaited" * inspect.iscoroutinefunction(value)
            if callable(value) and member[0] != "_":
                yield from _call(f"{name}.{member}", value)


def _call(name, function):
    listed = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    required = [p.name for p in listed if p.default is p.empty and p.kind != p.VAR_KEYWORD]
    yield f"{name} requires ({', '.join(required)})"
    for index, each in enumerate(listed):
        place = f"argument {index}" if each.kind == each.POSITIONAL_OR_KEYWORD else "keyword"
        yield f"{name} {place}: {each.replace(annotation=each.empty)}"


def c_facts():
    for header in ("values", "options", "logitd", "cuda", "client", "llama"):
        (path,) = [
            *ROOT.glob(f"library/include/logitd/{header}.h"),
            *ROOT.glob(f"clients/*/include/logitd/{header}.h"),
        ]
        text = path.read_text()
        text = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
        yield from re.findall(r"^#define \w+ \S+", text, re.MULTILINE)
        for kind, name, body in re.findall(r"typedef (enum|struct) (\w+) {(.*?)}", text, re.DOTALL):
            yield from _enum(name, body) if kind == "enum" else _struct(name, body)
        for each in re.findall(r"^(\w[^{;\n]*(?:\([^)]*\))?);", text, re.MULTILINE):
            yield re.sub(r" ?\w+(?=[,)])(?<!void)", "", _tidy(each))
        for name, body in re.findall(r"^static inline (.*?) {(.*?)^}", text, re.M | re.DOTALL):
            yield _tidy(name)
            maker = re.search(r"(\w+)\(", name)[1]
            yield from (f"{maker} sets {each}" for each in re.findall(r"\w+\.(.* = .*);", body))


def _enum(name, body):
    value = -1
    for enumerator, given in re.findall(r"(\w+)(?: = (\d+))?", body):
        value = int(given) if given else value + 1
        yield f"{name}: {enumerator} = {value}"


def _struct(name, body):
    fields = [_tidy(each) for each in body.split(";")[:-1]]
    yield from (f"{name} {index}: {field}" for index, field in enumerate(fields))
    if "struct_size" not in body and name not in _GROWING_STRUCTS:
        yield f"{name} ends after {len(fields)}"


def _tidy(code):
    return " ".join(code.split())


def flag_facts():
    return [f"{command} {flag}" for command, flags in flags_by_command().items() for flag in flags]


FACTS = {"c": c_facts, "python": python_facts, "flags": flag_facts}

if __name__ == "__main__":
    lister = (FACTS | {"transformers": transformers_facts})[sys.argv[1]]
    print(*dict.fromkeys(lister()), sep="\n")
