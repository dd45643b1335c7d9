#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "cli/load/histogram.h"
#include "cli/load/random.h"

enum {
    COUNT = 4096
};

static int compare(const void *first, const void *second) {
    uint64_t a = *(const uint64_t *)first;
    uint64_t b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

static void quantiles_of_merged_halves_are_at_most_one_percent_high(void **state) {
    (void)state;
    static struct ld_histogram halves[2];
    static uint64_t times[COUNT] = {0, UINT64_MAX};
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT; i++) {
        times[i] = i < 2 ? times[i] : ld_load_random(&random) >> i % 64;
        ld_histogram_add(&halves[i % 2], times[i]);
    }
    ld_histogram_merge(&halves[0], &halves[1]);
    qsort(times, COUNT, sizeof *times, compare);
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t quantile = ld_histogram_quantile(&halves[0], (double)(i + 1) / COUNT);
        assert_true(quantile >= times[i] && quantile - times[i] <= times[i] / 100);
    }
}

static void no_quantile_exceeds_the_largest_time(void **state) {
    (void)state;
    static struct ld_histogram histogram;
    assert_int_equal(ld_histogram_quantile(&histogram, 0.5), 0);
    ld_histogram_add(&histogram, 1000001);
    assert_int_equal(ld_histogram_quantile(&histogram, 0.5), 1000001);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_of_merged_halves_are_at_most_one_percent_high),
        cmocka_unit_test(no_quantile_exceeds_the_largest_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
