#include "base/meter.h"
#include "base/utf8.h"
#include "tests/unit.h"

static void quoting_keeps_text_on_one_line(void **state) {
    (void)state;
    assert_string_equal(ld_quote(ld_bytes_of("é\"\\\n\x1B\xFF\xE2\x80\xA8%s")).text,
                        "\"é\\\"\\\\\\n\\x1B\\xFF\\xE2\\x80\\xA8%s\"");
    uint8_t zeros[200] = {0};
    struct ld_quoted quoted = ld_quote((struct ld_bytes){zeros, sizeof zeros});
    assert_string_equal(quoted.text + strlen(quoted.text) - 8, "\\x00...\"");
}

static void a_long_message_is_cut_between_characters(void **state) {
    (void)state;
    struct ld_error error;
    ld_error_set(&error, LD_UNSUPPORTED, "😊");
    ld_error_prefix(&error, "line %d", 3);
    assert_string_equal(error.message, "line 3: 😊");
    for (int i = 0; i < LD_MESSAGE_SIZE; i++) {
        ld_error_prefix(&error, "€");
        assert_int_equal(ld_utf8_valid_prefix(ld_bytes_of(error.message)), strlen(error.message));
    }
    assert_int_equal(error.code, LD_UNSUPPORTED);
}

static void a_meter_keeps_its_first_failure(void **state) {
    (void)state;
    struct ld_meter meter = {.job = "counting", .work_limit = 10, .memory_limit = 10};
    assert_true(ld_meter_work(&meter, 10) && ld_meter_memory(&meter, 10));
    assert_false(ld_meter_memory(&meter, 1));
    assert_false(ld_meter_work(&meter, 1));
    assert_false(ld_meter_allocated(&meter, false));
    assert_int_equal(meter.error.code, LD_LIMIT_EXCEEDED);
    assert_string_equal(meter.error.message, "counting takes more than the limit of 10 bytes");
}

static void a_meter_soon_notices_cancelling(void **state) {
    (void)state;
    atomic_bool cancelled = true;
    struct ld_meter meter = {.job = "counting", .work_limit = 1 << 20, .cancelled = &cancelled};
    while (ld_meter_work(&meter, 1)) {
    }
    assert_int_equal(meter.error.code, LD_CANCELLED);
    assert_in_range(meter.work, 1, 1024);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quoting_keeps_text_on_one_line),
        cmocka_unit_test(a_long_message_is_cut_between_characters),
        cmocka_unit_test(a_meter_keeps_its_first_failure),
        cmocka_unit_test(a_meter_soon_notices_cancelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
