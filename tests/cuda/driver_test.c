/* sampling/cuda/driver.h declares the driver's calls for itself. This holds it to the toolkit. */
#include "sampling/cuda/driver.h"
#include "tests/cuda/gpu.h"

#define SPELLING(name) #name
#define SYMBOL(name) SPELLING(name)

static void calls_have_the_toolkits_symbols_and_types(void **state) {
    (void)state;
/* NOLINTBEGIN(bugprone-macro-parentheses): a declarator */
#define CHECK_CALL(name, suffix, parameters)                                                       \
    assert_string_equal(SYMBOL(name), #name #suffix);                                              \
    assert_true(__builtin_types_compatible_p(__typeof__(name), unsigned parameters));
    /* NOLINTEND(bugprone-macro-parentheses) */
    LD_DRIVER_CALLS(CHECK_CALL)
}

static void constants_have_the_toolkits_values(void **state) {
    (void)state;
#define CHECK_CONSTANT(name, value) assert_int_equal(name, value);
    LD_DRIVER_CONSTANTS(CHECK_CONSTANT)
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_have_the_toolkits_symbols_and_types),
        cmocka_unit_test(constants_have_the_toolkits_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
