#include "service/server/read_gate.h"

#include "tests/unit.h"

static const size_t MEBIBYTE = 1 << 20;

struct fixture {
    struct ld_read_gate gate;
    size_t queued;
    struct ld_reservation calls[4];
};

/* Room for two of four calls, which have each sent 4 MiB and ask to read again at time 0. */
static void fill(struct fixture *fixture) {
    *fixture = (struct fixture){0};
    ld_read_gate_init(&fixture->gate, 10 * MEBIBYTE, &fixture->queued);
    for (size_t i = 0; i < 4; i++) {
        assert_true(ld_read_gate_enter(&fixture->gate, &fixture->calls[i], 0));
        ld_read_gate_leave(&fixture->gate, &fixture->calls[i], 4 * MEBIBYTE, 0);
        assert_int_equal(ld_read_gate_enter(&fixture->gate, &fixture->calls[i], 0), i < 2);
    }
    assert_null(ld_read_gate_next(&fixture->gate, 0));
}

static void senders_of_large_messages_take_turns_as_requests_are_answered(void **state) {
    (void)state;
    struct fixture fixture;
    fill(&fixture);
    ld_read_gate_leave(&fixture.gate, &fixture.calls[0], 4 * MEBIBYTE, 1);
    fixture.queued = 4 * MEBIBYTE;
    assert_null(ld_read_gate_next(&fixture.gate, 1));
    fixture.queued = 0;
    assert_false(ld_read_gate_enter(&fixture.gate, &fixture.calls[0], 2));
    assert_ptr_equal(ld_read_gate_next(&fixture.gate, 2), &fixture.calls[2]);
    assert_true(ld_read_gate_enter(&fixture.gate, &fixture.calls[2], 2));
    assert_null(ld_read_gate_next(&fixture.gate, 2));
}

static void a_sender_of_small_messages_never_waits(void **state) {
    (void)state;
    struct fixture fixture;
    fill(&fixture);
    struct ld_reservation small = {0};
    ld_read_gate_leave(&fixture.gate, &small, 100000, 0);
    assert_true(ld_read_gate_enter(&fixture.gate, &small, 0));
}

static void idle_senders_hold_the_others_up_only_until_a_deadline(void **state) {
    (void)state;
    struct fixture fixture;
    fill(&fixture);
    for (size_t i = 2; i < 4; i++) {
        uint64_t deadline = ld_read_gate_deadline(&fixture.gate);
        assert_in_range(deadline, 1, i * 25000000);
        assert_null(ld_read_gate_next(&fixture.gate, deadline - 1));
        assert_ptr_equal(ld_read_gate_next(&fixture.gate, deadline), &fixture.calls[i]);
        assert_null(ld_read_gate_next(&fixture.gate, deadline));
    }
    assert_true(ld_read_gate_deadline(&fixture.gate) == UINT64_MAX);
    for (size_t i = 0; i < 4; i++) {
        ld_read_gate_leave(&fixture.gate, &fixture.calls[i], 0, 0);
    }
    assert_int_equal(fixture.gate.reserved, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(senders_of_large_messages_take_turns_as_requests_are_answered),
        cmocka_unit_test(a_sender_of_small_messages_never_waits),
        cmocka_unit_test(idle_senders_hold_the_others_up_only_until_a_deadline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
