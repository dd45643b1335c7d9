/* Every allocation of the library fails in turn. */
#include "tests/library/all_or_none.h"
#include "tests/sequence/failing.h"
#include "tests/unit.h"

static logitd_sampler *new_sampler(void) {
    return logitd_sampler_new(NULL);
}

static void story(void *context) {
    (void)context;
    expect_all_or_none(new_sampler, allocation_just_failed);
}

static void a_call_that_runs_out_of_memory_changes_nothing(void **state) {
    (void)state;
    story(NULL);
    sweep_allocations(story, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_that_runs_out_of_memory_changes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
