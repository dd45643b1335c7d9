"""What is checked of one schema.

Besides its instances, each compiled schema gets four seeded random walks through its masks, which
cover the three key orders and both kinds of whitespace. A walk favours punctuation and the schema's
own keys, and is given up after 4,000 tokens, as about 3% are. What it finishes is checked for
repeated keys and for numbers that no double holds, and validated by Python's `jsonschema` with
exact numbers, the patterns of ECMA-262, and the formats `date`, `hostname`, `ipv4`, `ipv6` and
`uuid`.

For one schema in ten, some masks are compared with trying every token of the vocabulary.

The run fails on an invalid instance that is accepted, an invalid output, a dead end, a wrong mask
or a limit that is reached while generating. It also fails if under 99.6% of MaskBench passes (98%
of a sample), or under 90% of walks are validated.
"""

import collections
import json
import zlib
from dataclasses import dataclass, field

import oracle
from corpus import Case
from engine import Engine, KeyOrder, Keys, RefusedError, Run, Verdict

# (key order, compact), for each walk through a schema.
WALK_STYLES = [
    (KeyOrder.ANY, False),
    (KeyOrder.REQUIRED, False),
    (KeyOrder.REQUIRED, True),
    (KeyOrder.SCHEMA, True),
]
# One schema in this many has masks checked against every token, this many along each of two texts.
AUDITED_SHARE = 10
AUDITS_PER_TEXT = 4

REFUSED = "schema refused"
VALID_REJECTED = "valid instance rejected"
INVALID_ACCEPTED = "invalid instance accepted"
UNDECIDED = "jsonschema cannot judge the schema"
INVALID_OUTPUT = "output of a walk is invalid"
ENGINE_FAULTS = {
    Verdict.DEAD_END: "dead end",
    Verdict.WRONG_MASK: "mask differs from brute force",
    Verdict.FAILED: "matcher failed",
}


@dataclass(frozen=True)
class Finding:
    kind: str
    case: str
    detail: str


@dataclass
class Outcome:
    corpus: str
    counts: collections.Counter[str] = field(default_factory=collections.Counter)
    findings: list[Finding] = field(default_factory=list)


class Checker:
    def __init__(self, engine: Engine, case: Case, seed: int) -> None:
        self.engine = engine
        self.case = case
        self.seed = zlib.crc32(f"{seed} {case.name}".encode())
        self.outcome = Outcome(case.corpus)

    def run(self) -> Outcome:
        self.outcome.counts["schemas"] += 1
        try:
            with self.engine.compile(self.case.schema, KeyOrder.ANY) as constraint:
                self.outcome.counts["compiled"] += 1
                for number, test in enumerate(self.case.tests):
                    self.check_instance(constraint, test["data"], test["valid"], number == 0)
        except RefusedError as error:
            self.note(REFUSED, str(error))
            return self.outcome
        self.outcome.counts["passed"] += not self.outcome.findings
        keys = Keys.of(self.case.schema)
        for number, (key_order, compact) in enumerate(WALK_STYLES):
            with self.engine.compile(self.case.schema, key_order, compact=compact) as constraint:
                self.check_walk(constraint, number, keys)
        return self.outcome

    def check_instance(self, constraint: int, value: object, valid: bool, is_first: bool) -> None:
        tokens = self.engine.encode(value)
        run = self.engine.follow(constraint, tokens)
        self.outcome.counts["instances"] += 1
        if self.note_engine_fault(run):
            return
        if run.verdict == Verdict.MATCHED and not valid:
            self.note(INVALID_ACCEPTED, self.ending(tokens))
        elif run.verdict == Verdict.UNMATCHED and valid:
            rest = self.engine.decode(tokens[len(run.tokens) :])
            self.note(VALID_REJECTED, f"{self.ending(run.tokens)} then {rest[:30]!r}")
        if is_first:
            self.audit(constraint, run.tokens)

    def check_walk(self, constraint: int, number: int, keys: Keys) -> None:
        run = self.engine.wander(constraint, self.seed * len(WALK_STYLES) + number, keys)
        self.outcome.counts["walks"] += 1
        if self.note_engine_fault(run) or run.verdict != Verdict.MATCHED:
            return
        try:
            fault = next(oracle.faults(self.case.schema, self.engine.decode(run.tokens)), None)
        except oracle.UndecidedError as error:
            self.note(UNDECIDED, str(error))
            return
        if fault is not None and self.oracle_fails_the_suite(fault):
            self.note(UNDECIDED, "it rejects an instance that the suite calls valid")
            return
        self.outcome.counts["walks validated"] += fault is None
        if fault is not None:
            self.note(INVALID_OUTPUT, fault[:300])
        if number == 1:
            self.audit(constraint, run.tokens)

    def oracle_fails_the_suite(self, fault: str) -> bool:
        """Whether jsonschema is known to be wrong about this schema's keyword."""
        keyword = fault.split()[0]
        return self.case.corpus != "MaskBench" and any(
            each.split()[0] == keyword
            for test in self.case.tests
            if test["valid"]
            for each in oracle.faults(self.case.schema, json.dumps(test["data"]).encode())
        )

    def audit(self, constraint: int, tokens: list[int]) -> None:
        if self.seed % AUDITED_SHARE == 0:
            every = len(tokens) // AUDITS_PER_TEXT + 1
            self.note_engine_fault(self.engine.follow(constraint, tokens, audit_every=every))
            self.outcome.counts["masks audited"] += len(tokens) // every

    def note_engine_fault(self, run: Run) -> bool:
        if run.verdict in ENGINE_FAULTS:
            cause = "" if run.verdict == Verdict.DEAD_END else f"{run.message} "
            self.note(ENGINE_FAULTS[run.verdict], f"{cause}after {self.ending(run.tokens)}")
        return run.verdict in ENGINE_FAULTS

    def note(self, kind: str, detail: str) -> None:
        self.outcome.findings.append(Finding(kind, self.case.name, detail))

    def ending(self, tokens: list[int]) -> str:
        return repr(self.engine.decode(tokens)[-70:])
