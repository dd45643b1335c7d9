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

static void a_launch_is_described_as_the_toolkit_does(void **state) {
    (void)state;
    struct ld_launch_attribute attribute = {.id = 6, .value = {7}};
    struct ld_launch_config ours = {{1, 2, 3}, {4, 5, 6}, 7, CU_STREAM_LEGACY, &attribute, 8};
    CUlaunchConfig config;
    CUlaunchAttribute theirs;
    assert_int_equal(sizeof ours, sizeof config);
    assert_int_equal(sizeof attribute, sizeof theirs);
    memcpy(&config, &ours, sizeof config);
    memcpy(&theirs, config.attrs, sizeof theirs);
    assert_true(config.gridDimY == 2 && config.blockDimX == 4 && config.sharedMemBytes == 7);
    assert_true(config.hStream == CU_STREAM_LEGACY && config.numAttrs == 8);
    assert_true(theirs.id == 6 && theirs.value.programmaticStreamSerializationAllowed == 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_have_the_toolkits_symbols_and_types),
        cmocka_unit_test(constants_have_the_toolkits_values),
        cmocka_unit_test(a_launch_is_described_as_the_toolkit_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
