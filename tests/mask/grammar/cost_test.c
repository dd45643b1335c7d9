/* What grammars and texts cost, in the meter's units. */
#include <stdio.h>

#include "mask/grammar/recogniser.h"
#include "mask/grammar/syntax.h"
#include "tests/unit.h"

static struct ld_meter meter;

static struct ld_recogniser *compile(const char *text) {
    meter = (struct ld_meter){"testing", .work_limit = 50000000, .memory_limit = 256 << 20};
    return ld_grammar_recogniser_new(ld_gbnf_parse, ld_bytes_of(text), NULL, &meter);
}

static ld_state read_times(struct ld_recogniser *grammar, ld_state state, const char *text,
                           size_t times) {
    for (size_t i = 0; i < times; i++) {
        state = ld_recogniser_read(grammar, state, ld_bytes_of(text));
    }
    return state;
}

static bool is_match(struct ld_recogniser *grammar, ld_state state) {
    return state != LD_DEAD && grammar->type->is_match(grammar, state);
}

static void a_long_flat_text_comes_back_to_the_same_state(void **state) {
    (void)state;
    static const char *const grammars[] = {
        "root ::= x (\"+\" x)*",
        "root ::= x (\"+\" root)?",
        "root ::= x rest   rest ::= \"+\" root | \"\"",
        "root ::= root \"+\" x | x",
        "root ::= sum | x   sum ::= root \"+\" x",
        "root ::= root \"+\" root | \"-\" root | x",
        "root ::= sum | product | x   sum ::= root \"+\" root   product ::= root \"*\" root",
        "root ::= x (\"+\" root)*",
        "root ::= x (\"+\" root)? [ ]*",
        "root ::= root root | x | \"+\" | \"\"",
        "root ::= (x* \"+\"?)*",
    };
    for (size_t i = 0; i < LD_COUNT_OF(grammars); i++) {
        char text[256];
        snprintf(text, sizeof text, "%s\nx ::= \"n\" | \"(\" root \")\"", grammars[i]);
        struct ld_recogniser *grammar = compile(text);
        assert_non_null(grammar);
        ld_state early = read_times(grammar, grammar->start, "n+(n+n)+", 3);
        assert_true(is_match(grammar, read_times(grammar, early, "n", 1)));
        if (read_times(grammar, early, "n+(n+n)+", 1) != early) {
            fail_msg("the state keeps changing under %s", grammars[i]);
        }
        ld_recogniser_free(grammar);
    }
}

static void deep_nesting_costs_the_same_at_each_level(void **state) {
    (void)state;
    const size_t depth = 20000;
    struct ld_recogniser *grammar = compile("root ::= root \"+\" root | \"(\" root \")\" | \"n\"");
    assert_non_null(grammar);
    ld_state inside = read_times(grammar, grammar->start, "n+(", depth);
    inside = read_times(grammar, read_times(grammar, inside, "n", 1), ")", depth - 1);
    assert_false(is_match(grammar, inside));
    assert_true(is_match(grammar, read_times(grammar, inside, ")", 1)));
    assert_in_range(meter.work, depth, 200 * depth);
    ld_recogniser_free(grammar);
}

/* Writes `part` that many times. In it and the tail, $ is how many came before, & one more. */
static struct ld_recogniser *compile_series(const char *head, const char *part, const char *tail,
                                            unsigned count) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_non_null(out);
    fputs(head, out);
    for (unsigned i = 0; i <= count; i++) {
        for (const char *at = i < count ? part : tail; *at != '\0'; at++) {
            if (*at == '$' || *at == '&') {
                fprintf(out, "%u", i + (*at == '&'));
            } else {
                fputc(*at, out);
            }
        }
    }
    fclose(out);
    struct ld_recogniser *grammar = compile(text);
    free(text);
    return grammar;
}

static void a_large_grammar_costs_in_proportion(void **state) {
    (void)state;
    static const struct {
        const char *head, *part, *tail, *start;
    } series[] = {
        {"root ::= r0 ", "r$ ::= r& ", "r$ ::= \"a\" root?", "aa"},
        {"root ::= r0 ", "r$ ::= r& r& ", "r$ ::= \"a\"", "aaaa"},
        {"root ::= r0 ", "r$ ::= r& \"x\" | r& \"y\" ", "r$ ::= \"a\"", "axy"},
        {"root ::= r0 ", "r$ ::= r& \"x\" ", "r$ ::= r0 | \"a\"", "axx"},
        {"root ::= ", "\"word$\" | ", "\"a\"", "word777"},
        {"root ::= ", "\"<$>\" root | ", "\"a\"", "<777><8>a"},
        {"root ::= ", "\"$,\"? ", "", "7,777,"},
    };
    const unsigned count = 5000;
    for (size_t i = 0; i < LD_COUNT_OF(series); i++) {
        struct ld_recogniser *grammar =
            compile_series(series[i].head, series[i].part, series[i].tail, count);
        assert_non_null(grammar);
        assert_true(read_times(grammar, grammar->start, series[i].start, 1) != LD_DEAD);
        assert_in_range(meter.work, count, 400 * count);
        ld_recogniser_free(grammar);
    }
}

static void expect_limit(const struct ld_recogniser *grammar, const char *words) {
    assert_null(grammar);
    assert_int_equal(meter.error.code, LD_LIMIT_EXCEEDED);
    assert_non_null(strstr(meter.error.message, words));
}

static void depth_and_counts_have_limits(void **state) {
    (void)state;
    char closings[LD_GRAMMAR_MAX_DEPTH * 2 + 1] = {0};
    for (size_t i = 0; i + 1 < sizeof closings; i++) {
        closings[i] = ")?"[i % 2];
    }
    struct ld_recogniser *grammar =
        compile_series("root ::= ", "([b]|[a]", closings, LD_GRAMMAR_MAX_DEPTH);
    assert_non_null(grammar);
    assert_true(is_match(grammar, read_times(grammar, grammar->start, "a", LD_GRAMMAR_MAX_DEPTH)));
    ld_recogniser_free(grammar);
    expect_limit(compile_series("root ::= ", "(", "", 100000), "column 510: the rule is nested");
    expect_limit(compile_series("root ::= [a]", "{2}", "", 100000), "the rule is nested");
    expect_limit(compile("root ::= [a]{99999999999999999999}"), "the count is over the limit");
}

static void the_size_of_a_count_costs_nothing(void **state) {
    (void)state;
    struct ld_recogniser *grammar = compile("root ::= (\"(\" root \")\"){0,1000000000}");
    assert_non_null(grammar);
    assert_true(is_match(grammar, read_times(grammar, grammar->start, "(()())", 3)));
    assert_in_range(meter.work, 1, 1000);
    ld_recogniser_free(grammar);
}

static const char *const ambiguous = "root ::= [a] root root [b]? | root [é]+ | [a]";

static void compiling_can_stop_anywhere(void **state) {
    (void)state;
    struct ld_recogniser *grammar = NULL;
    for (uint64_t limit = 0; grammar == NULL; limit++) {
        meter = (struct ld_meter){"testing", .work_limit = limit, .memory_limit = SIZE_MAX};
        grammar = ld_grammar_recogniser_new(ld_gbnf_parse, ld_bytes_of(ambiguous), NULL, &meter);
        assert_int_equal(meter.error.code, grammar == NULL ? LD_LIMIT_EXCEEDED : LD_OK);
    }
    ld_recogniser_free(grammar);
}

static void a_step_that_is_stopped_leaves_no_trace(void **state) {
    (void)state;
    bool stopped = true;
    for (uint64_t limit = 0; stopped; limit++) {
        struct ld_recogniser *grammar = compile(ambiguous);
        assert_non_null(grammar);
        meter.work_limit = meter.work + limit;
        is_match(grammar, read_times(grammar, grammar->start, "aaéaaabb", 1));
        stopped = !ld_meter_ok(&meter);
        meter.error.code = LD_OK;
        meter.work_limit = UINT64_MAX;
        assert_true(is_match(grammar, read_times(grammar, grammar->start, "aaéaaabb", 1)));
        assert_false(is_match(grammar, read_times(grammar, grammar->start, "aaéaa", 1)));
        ld_recogniser_free(grammar);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_flat_text_comes_back_to_the_same_state),
        cmocka_unit_test(deep_nesting_costs_the_same_at_each_level),
        cmocka_unit_test(a_large_grammar_costs_in_proportion),
        cmocka_unit_test(depth_and_counts_have_limits),
        cmocka_unit_test(the_size_of_a_count_costs_nothing),
        cmocka_unit_test(compiling_can_stop_anywhere),
        cmocka_unit_test(a_step_that_is_stopped_leaves_no_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
