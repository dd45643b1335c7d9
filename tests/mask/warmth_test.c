/* What other sequences have built changes neither a mask's outcome nor a text's charge. */
#include "mask/constraint.h"
#include "tests/mask/fixture.h"

struct trial {
    enum ld_language_kind kind;
    const char *constraint;
    const char *relative; /* another, which puts many of the same sets in the cache */
    const char *text;
};

#define NESTED                                                                                     \
    "root ::= a+  a ::= \"(\" a* \")\" | [a-z]{1,9} \" \"? | [0-9]+ | \"\\\"\" [^\"]* \"\\\"\""

static const struct trial trials[] = {
    {LD_LANGUAGE_REGEX, "(?=.*[aeiou].{3}z)[a-z ]*[k-p][a-z ]{3}",
     "x?(?=.*[aeiou].{3}z)[a-z ]*[k-p][a-z ]{3}", "akka"},
    {LD_LANGUAGE_REGEX, "(\\w+\\b\\W*){1,25}", "(\\w+\\b\\W*){1,24}", "a b c"},
    {LD_LANGUAGE_GRAMMAR, NESTED, NESTED " | \"~\"", "(ab(1"},
    {LD_LANGUAGE_GRAMMAR, "root ::= line{1,5}  line ::= [^\\n]{1,8} \"\\n\"?",
     "root ::= line{1,6}  line ::= [^\\n]{1,8} \"\\n\"?", "abc\nd"},
    {LD_LANGUAGE_JSON_SCHEMA,
     "{\"maxLength\":30,\"allOf\":[{\"pattern\":\"ab\"},{\"pattern\":\"c.*d\"}]}",
     "{\"maxLength\":31,\"allOf\":[{\"pattern\":\"ab\"},{\"pattern\":\"c.*d\"}]}", "\"xac"},
};

/* Whether the first `size` bytes and the mask after them are within the limit. */
static bool has_mask(const struct fixture *fixture, const struct trial *trial,
                     const char *constraint, size_t size) {
    struct ld_constraint_source source = source_of(trial->kind, constraint);
    struct ld_matcher *matcher = fixture_matcher(fixture, &source);
    struct ld_error error;
    bool done = true;
    for (size_t i = 0; done && i < size; i++) {
        done = ld_matcher_accept(matcher, (uint8_t)trial->text[i], &error);
    }
    done = done && ld_matcher_mask(matcher, &(struct ld_mask){0}, &error);
    assert_true(done || error.code == LD_LIMIT_EXCEEDED);
    ld_matcher_free(matcher);
    return done;
}

/* Returns the outcome with empty caches, and checks that no warmth changes it. */
static bool outcome_under(const struct fixture *shared, const struct trial *trial, uint64_t limit) {
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    limits.step_work = limit;
    struct fixture fixture = fixture_open(ld_vocabulary_retain(shared->vocabulary), &limits);
    size_t size = strlen(trial->text);
    bool cold = has_mask(&fixture, trial, trial->constraint, size);
    for (size_t i = 0; i < 2 * (size + 1); i++) {
        has_mask(&fixture, trial, trial->relative, i % (size + 1));
        has_mask(&fixture, trial, trial->constraint, i % (size + 1));
        if (has_mask(&fixture, trial, trial->constraint, size) != cold) {
            fail_msg("warmth changes the outcome of %s under %zu", trial->constraint,
                     (size_t)limit);
        }
    }
    fixture_close(&fixture);
    return cold;
}

/* A bisection, so it tries the limits on both sides of the very unit that decides. */
static void the_limit_on_work_is_met_warm_just_as_it_is_cold(void **state) {
    for (size_t i = 0; i < LD_COUNT_OF(trials); i++) {
        uint64_t enough = 16;
        assert_false(outcome_under(*state, &trials[i], enough));
        while (!outcome_under(*state, &trials[i], enough *= 2)) {
        }
        for (uint64_t gap = enough / 4; gap > 0; gap /= 2) {
            enough -= outcome_under(*state, &trials[i], enough - gap) ? gap : 0;
        }
    }
}

static struct ld_matcher *nest(const struct fixture *fixture, struct ld_cache *account,
                               size_t depth) {
    struct ld_constraint_source source =
        source_of(LD_LANGUAGE_GRAMMAR, "root ::= \"(\" root \")\" | \"[\" root \"]\" | \"a\"");
    struct ld_matcher *matcher = fixture_matcher(fixture, &source);
    ld_matcher_charge_to(matcher, account);
    for (uint64_t seed = 1; depth-- > 0;) {
        assert_true(ld_matcher_accept(
            matcher, "([" [random_below(&seed, 2)], &(struct ld_error) { 0 }));
    }
    return matcher;
}

static void states_are_charged_once_to_each_account_whoever_built_them(void **state) {
    struct ld_cache first;
    struct ld_cache second;
    ld_cache_init(&first, 0);
    ld_cache_init(&second, 0);
    struct ld_matcher *builder = nest(*state, &first, 2000);
    size_t charge = first.size;
    assert_true(charge > (size_t)2000 * 100);

    struct ld_matcher *twin = nest(*state, &first, 2000);
    struct ld_matcher *fork = ld_matcher_fork(twin);
    assert_int_equal(first.size, charge);
    ld_matcher_free(builder);
    ld_matcher_free(twin);
    assert_int_equal(first.size, charge);

    struct ld_matcher *stranger = nest(*state, &second, 2000);
    assert_int_equal(second.size, charge);
    ld_matcher_rewind(stranger, 2000);
    ld_matcher_free(fork);
    assert_int_equal(first.size + second.size, 0);
    ld_matcher_free(stranger);
    ld_cache_clear(&first);
    ld_cache_clear(&second);
}

static void *run_short_job(void *context) {
    struct ld_machine *machine = context;
    ld_machine_begin(machine, "the neighbour's", false);
    ld_machine_end(machine, &(struct ld_error){0});
    return NULL;
}

static void a_neighbour_gets_the_machine_between_two_long_jobs(void **state) {
    const struct fixture *fixture = *state;
    struct ld_constraint_source source = source_of(LD_LANGUAGE_REGEX, "a*");
    struct ld_error error;
    struct ld_constraint *constraint =
        ld_compile(fixture->compiler, fixture->vocabulary, &source, NULL, &error);
    struct ld_machine *machine = ld_constraint_machine(constraint);
    ld_machine_begin(machine, "the first", false);
    uint64_t serial = machine->meter.serial;
    pthread_t neighbour;
    assert_int_equal(pthread_create(&neighbour, NULL, run_short_job, machine), 0);
    while (pthread_mutex_trylock(&machine->turnstile) == 0) {
        pthread_mutex_unlock(&machine->turnstile);
        sched_yield();
    }
    ld_meter_work(&machine->meter, 100000);
    assert_int_equal(ld_machine_end(machine, &error), LD_DONE);
    ld_machine_begin(machine, "the second", false);
    assert_int_equal(machine->meter.serial, serial + 2);
    ld_machine_end(machine, &error);
    pthread_join(neighbour, NULL);
    ld_machine_release(machine);
    ld_constraint_release(constraint);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limit_on_work_is_met_warm_just_as_it_is_cold),
        cmocka_unit_test(states_are_charged_once_to_each_account_whoever_built_them),
        cmocka_unit_test(a_neighbour_gets_the_machine_between_two_long_jobs),
    };
    return cmocka_run_group_tests(tests, fixture_setup, fixture_teardown);
}
