#include "base/utf8.h"

#include "base/array.h"
#include "tests/unit.h"

static void every_character_survives_encoding(void **state) {
    (void)state;
    for (uint32_t character = 0; character <= LD_MAX_CHARACTER; character++) {
        character = character == 0xD800 ? 0xE000 : character;
        uint8_t bytes[4];
        size_t size = ld_utf8_encode(character, bytes);
        struct ld_utf8 read = ld_utf8_decode(bytes, size);
        assert_true(read.status == LD_UTF8_WHOLE && read.character == character);
        assert_int_equal(read.size, size);
        assert_true(size == 1 || ld_utf8_decode(bytes, size - 1).status == LD_UTF8_PARTIAL);
    }
    uint8_t bytes[4];
    assert_memory_equal(bytes, "😊", ld_utf8_encode(0x1F60A, bytes));
}

static void an_invalid_sequence_ends_at_its_first_wrong_byte(void **state) {
    (void)state;
    static const struct {
        const char *bytes;
        uint32_t size;
    } cases[] = {
        {"\x80", 1},     {"\xC1\xBF", 1}, {"\xE0\x9F", 1},  {"\xED\xA0", 1},      {"\xF0\x8F", 1},
        {"\xF4\x90", 1}, {"\xF5", 1},     {"\xE2\x82z", 2}, {"\xF0\x9F\x98z", 3},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        struct ld_bytes text = ld_bytes_of(cases[i].bytes);
        assert_int_equal(ld_utf8_decode(text.data, text.size).status, LD_UTF8_INVALID);
        assert_int_equal(ld_utf8_decode(text.data, text.size).size, cases[i].size);
    }
    assert_int_equal(ld_utf8_valid_prefix(ld_bytes_of("aé\xF0\x9F")), 3);
}

static void places_count_lines_and_characters(void **state) {
    (void)state;
    struct ld_bytes text = ld_utf8_skip_mark(ld_bytes_of("\xEF\xBB\xBFx\r\néé!"));
    struct ld_place place = ld_utf8_place(text, text.size - 1);
    assert_true(text.data[0] == 'x' && place.line == 2 && place.column == 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_survives_encoding),
        cmocka_unit_test(an_invalid_sequence_ends_at_its_first_wrong_byte),
        cmocka_unit_test(places_count_lines_and_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
