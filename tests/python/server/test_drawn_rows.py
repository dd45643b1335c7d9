"""Plans, masks by slot, and rows that the worker has drawn."""

import numpy as np
import pytest

from decoding import row
from logitd.v1 import plan_pb2
from logitd.v1 import sampler_pb2 as pb
from wire import Wire, rows

PIECES = [b"</s>", b"a", b"b", b"c"]
WIDTH = len(PIECES) + 2
END, A, B, C = range(4)
PAIRS = {"regex": {"pattern": b"(ab)+c"}}


class Worker:
    """Has a stream, and keeps its masks as sets of tokens."""

    def __init__(self, wire):
        self.wire, self.slots, self.masks, self.masks_sent = wire, {}, [], 0
        pieces = {"data": b"".join(PIECES), "sizes": map(len, PIECES)}
        upload = {"pieces": pieces, "end_tokens": [END], "size": WIDTH}
        self.hash = self.command(upload_vocabulary=upload).vocabulary.hash

    def exchange(self, **fields):
        """Its requests are small enough to get one reply."""
        self.wire.send(**fields)
        reply = self.receive()
        assert reply.done
        return reply

    def receive(self):
        reply = self.wire.receive()
        self.masks = [None]
        for mask in reply.masks:
            if mask.bits:
                bits = np.unpackbits(np.frombuffer(mask.bits, np.uint8), bitorder="little")
                self.slots[mask.slot] = set(np.flatnonzero(bits).tolist())
                self.masks_sent += 1
            self.masks.append(self.slots[mask.slot])
        return reply

    def command(self, sequence=1, **action):
        return self.exchange(commands=[{"sequence": sequence, **action}]).commands[0]

    def open(self, sequence=1, **opening):
        result = self.command(sequence, open={"vocabulary": {"hash": self.hash}, **opening})
        assert not result.HasField("error"), result

    def planned_masks(self, *draft):
        result = self.command(get_plan={"draft": draft, "masks_only": True})
        assert not result.HasField("error")
        assert not result.HasField("plan")
        return [self.masks[number] for number in result.plan_masks]

    def commit(self, token, position=0, step=(), logits=b"", **drawn):
        columns = {"tokens": [token], "logprobs": [-0.5], "ranks": [2]} | drawn
        layout = {"format": pb.FORMAT_BF16, "width": WIDTH}
        fields = {"layout": layout, "sequences": [1], "positions": [position], "drawn": columns}
        return self.exchange(step=fields | dict(step), logits=logits)

    def next_mask(self, reply):
        return self.masks[reply.rows.next_masks[0]] if reply.rows.next_masks else None

    def length(self):
        return self.command(rewind={"count": 0}).position


@pytest.fixture
def worker(server):
    with Wire(server.address) as wire:
        yield Worker(wire)


def failure(reply):
    error = reply.error if reply.HasField("error") else reply.rows.errors[0].error
    return pb.ErrorCode.Name(error.code).removeprefix("ERROR_CODE_"), error.message


def test_a_plan_has_the_settings_and_the_masks_that_stand(worker):
    parameters = {
        "temperature": 0.5,
        "top_k": 3,
        "repetition_penalty": 1.5,
        "bias_tokens": [C, A],
        "bias_values": [2, -1],
        "min_tokens": 2,
        "allowed_token_ids": {"tokens": [END, A, C]},
    }
    worker.open(parameters=parameters, prompt=[B, B], output=[C])
    result = worker.command(get_plan={})
    plan = result.plan
    assert (plan.width, plan.temperature, plan.top_k, plan.min_tokens) == (WIDTH, 0.5, 3, 2)
    assert (plan.bias_tokens, plan.bias_values, set(plan.prompt)) == ([A, C], [-1, 2], {B})
    assert (plan.needs_cpu, plan.masks_follow_tokens, result.plan_masks) == (False, False, [])
    masks = [worker.masks[each] for each in (plan.real_tokens, plan.early_mask, plan.mask)]
    assert masks == [{END, A, B, C}, {A, C}, {END, A, C}]
    worker.command(fork={"sequence": 2, "seed": 5})
    assert worker.command(2, get_plan={}).plan == plan


def test_each_answer_brings_the_next_mask_and_no_mask_is_sent_twice(worker):
    worker.open(constraint=PAIRS)
    masks = worker.planned_masks()
    for position, token in enumerate([A, B, A, B, C, END]):
        reply = worker.commit(token, position)
        assert reply.rows.tokens == [token]
        masks.append(worker.next_mask(reply))
    assert masks == [{A}, {B}, {A, C}, {B}, {A, C}, {END}, None]
    assert (reply.rows.finishes, worker.masks_sent) == ([pb.FINISH_STOP], 4)
    assert worker.planned_masks() == []
    assert failure(worker.commit(0, 6, outcomes=[plan_pb2.OUTCOME_NOT_DRAWN]))[0] == "FINISHED"


@pytest.mark.parametrize(
    ("draft", "count"),
    [([A, B, C], 4), ([A, B, C, END, A], 4), ([A, C, B], 2), ([-1], 1), ([A, WIDTH], 2), ([5], 1)],
)
def test_a_drafts_masks_end_where_it_does_not_fit_and_change_nothing(worker, draft, count):
    worker.open(constraint=PAIRS, parameters={"stop": [b"abcx"]})
    assert worker.planned_masks(*draft) == [{A}, {B}, {A, C}, {END}][:count]
    assert worker.length() == 0
    reply = worker.exchange(**rows(row(9, 0, 9, 9, 9, 9), [1], [0]))
    assert (reply.rows.tokens, reply.rows.next_masks) == ([A], [])


def test_planned_masks_keep_to_the_budget_of_must_finish(worker):
    worker.open(constraint=PAIRS, parameters={"max_tokens": 6, "must_finish": True})
    assert worker.planned_masks(A, B, A, B, A) == [{A}, {B}, {A, C}, {B}, {C}]
    replies = [worker.commit(token, position) for position, token in enumerate([A, B, A, B])]
    assert failure(worker.commit(A, 4))[0] == "TOKEN_REJECTED"
    assert [len(reply.rows.next_masks) for reply in replies] == [1] * 4
    assert worker.next_mask(worker.commit(C, 4)) == {END}
    assert worker.commit(END, 5).rows.finishes == [pb.FINISH_BUDGET]


def test_a_draft_is_limited(worker, client):
    most = client.info().limits.planned_draft
    worker.open(constraint=PAIRS)
    assert len(worker.planned_masks(*[A, B] * (most // 2))) == most + 1
    refusal = worker.command(get_plan={"draft": [A] * (most + 1)}).error
    assert refusal.code == pb.ERROR_CODE_LIMIT_EXCEEDED


def test_a_drawn_rows_numbers_come_back_with_pieces_and_a_repeat_gets_them_again(worker):
    parameters = {"logprobs": {"top": 2}, "max_kept": 3, "entropy": True, "logprob_token_ids": [C]}
    worker.open(parameters=parameters, constraint={"regex": {"pattern": b"[ab]+"}})
    details = {"entropy": 0.25, "token_logprobs": [-3], "kept": [B, A], "kept_count": 2}
    top = {"top_counts": [2], "top_tokens": [B, A], "top_logprobs": [-0.25, -0.5]}
    answer = worker.commit(A, details=[details], **top).rows
    assert (answer.logprobs, answer.ranks, answer.top_pieces) == ([-0.5], [2], b"ba")
    assert answer.details[0] == pb.Details(**details | {"kept": [A, B]})
    assert worker.planned_masks(B, B) == [{END, A, B}] * 3
    assert worker.commit(B, details=[details]).rows == answer


def test_an_uncommitted_row_brings_no_mask_and_a_wrong_assumption_is_stale(worker):
    worker.open(constraint=PAIRS)
    reply = worker.commit(A, step={"uncommitted": [True]})
    assert (reply.rows.tokens, reply.rows.next_masks, worker.length()) == ([A], [], 0)
    worker.commit(A)
    assert failure(worker.commit(B, 1, step={"assumed_tokens": [C]}))[0] == "STALE"


@pytest.mark.parametrize(
    ("token", "fields", "code", "cause"),
    [
        (B, {}, "TOKEN_REJECTED", "not allowed"),
        (-1, {}, "TOKEN_REJECTED", "-1"),
        (WIDTH, {}, "TOKEN_REJECTED", "not allowed"),
        (C, {"outcomes": [plan_pb2.OUTCOME_BAD_LOGIT]}, "BAD_LOGITS", "token 3"),
        (0, {"outcomes": [plan_pb2.OUTCOME_NOTHING_ALLOWED]}, "NOTHING_ALLOWED", ""),
        (0, {"outcomes": [plan_pb2.OUTCOME_NOT_DRAWN]}, "STALE", "position 0"),
        (A, {"outcomes": [1]}, "UNSUPPORTED|INVALID_ARGUMENT", "outcomes"),
        (A, {"outcomes": [-7]}, "UNSUPPORTED|INVALID_ARGUMENT", "outcomes"),
        (A, {"outcomes": [0, 0]}, "INVALID_ARGUMENT", "outcomes"),
        (A, {"tokens": []}, "INVALID_ARGUMENT", "tokens"),
        (A, {"logprobs": []}, "INVALID_ARGUMENT", "logprobs"),
        (A, {"ranks": [1, 1]}, "INVALID_ARGUMENT", "ranks"),
        (A, {"top_counts": [2**32 - 1]}, "INVALID_ARGUMENT", "top_counts add up"),
        (A, {"top_tokens": [A], "top_logprobs": [0]}, "INVALID_ARGUMENT", "top_counts add up"),
        (
            A,
            {"top_counts": [1], "top_tokens": [WIDTH], "top_logprobs": [0]},
            "INVALID_ARGUMENT",
            "ids below 6",
        ),
        (
            A,
            {"top_counts": [2], "top_tokens": [A, B], "top_logprobs": [0, 0]},
            "INVALID_ARGUMENT",
            "may list 1",
        ),
        (A, {"details": [{}, {}]}, "INVALID_ARGUMENT", "details"),
        (A, {"details": [{"kept": [-1]}]}, "INVALID_ARGUMENT", "kept set"),
        (A, {"details": [{"kept": [A, B, C]}]}, "INVALID_ARGUMENT", "kept set"),
        (A, {"details": [{"token_logprobs": [0]}]}, "INVALID_ARGUMENT", "token_logprobs"),
        (A, {"details": [{"checkpoint": b"x"}]}, "INVALID_ARGUMENT", "checkpoint"),
        (A, {"logits": b"xx"}, "INVALID_ARGUMENT", "logits"),
        (A, {"step": {"row_counts": [2]}}, "INVALID_ARGUMENT", "row_counts"),
        (A, {"step": {"layout": None}}, "INVALID_ARGUMENT", "layout"),
        (A, {"step": {"layout": {"format": 1, "width": 2}}}, "INVALID_ARGUMENT", "6"),
        (A, {"step": {"given_tokens": [B]}}, "INVALID_ARGUMENT", "given"),
        (B, {"step": {"given_tokens": [B]}}, "TOKEN_REJECTED", ""),
        (A, {"position": 4}, "BAD_POSITION", "4"),
    ],
)
def test_a_bad_drawn_row_changes_nothing(worker, token, fields, code, cause):
    worker.open(constraint=PAIRS, parameters={"logprobs": {"top": 1}, "max_kept": 2})
    found, message = failure(worker.commit(token, **fields))
    assert found in code.split("|"), message
    assert cause in message
    assert worker.commit(A).rows.tokens == [A]


def test_what_needs_its_logits_takes_no_drawn_row(worker):
    worker.open(parameters={"typical_p": 0.5})
    assert worker.command(get_plan={}).plan.needs_cpu
    assert failure(worker.commit(A))[0] == "INVALID_ARGUMENT"
    worker.command(close={})
    assert worker.command(get_plan={}).error.code == pb.ERROR_CODE_UNKNOWN_SEQUENCE
    worker.open(beam_search={"width": 2}, parameters={"max_tokens": 3})
    assert "beam search" in worker.command(get_plan={}).error.message
    assert "beam search" in failure(worker.commit(A))[1]


def test_more_masks_than_slots_all_arrive(worker):
    width, masks = 1500, {}
    numbers = range(width + 50)
    for number in numbers:
        opening = {
            "vocabulary": {"size": width},
            "parameters": {"allowed_token_ids": {"tokens": [number % width]}},
        }
        commands = [{"open": opening}, {"get_plan": {}}, {"close": {}}]
        worker.wire.send(id=number, commands=[{"sequence": number} | each for each in commands])
    while len(masks) < len(numbers):
        reply = worker.receive()
        for result in reply.commands:
            assert not result.HasField("error")
            if result.HasField("plan"):
                masks[reply.request_id] = worker.masks[result.plan.mask]
    assert masks == {number: {number % width} for number in numbers}
    assert max(worker.slots) < 1024
