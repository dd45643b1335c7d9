#include "logitd/v1/sampler.pb-c.h"
#include "service/wire/unpack.h"
#include "tests/unit.h"

/* id = 300, logits = "abcdefgh", and then a step whose one sequence is 7. */
static const uint8_t message[] = "\x08\xAC\x02"
                                 "\x7A\x08"
                                 "abcdefgh"
                                 "\x1A\x03\x12\x01\x07";
enum {
    SIZE = sizeof message - 1
};

static bool unpack(struct ld_slices slices, struct ld_arena *arena, struct ld_unpacked *unpacked) {
    struct ld_error error;
    return ld_unpack(&logitd__v1__stream_request__descriptor, slices, arena, unpacked, &error);
}

static void a_message_reads_the_same_however_it_is_sliced(void **state) {
    (void)state;
    for (size_t first = 0; first <= SIZE; first++) {
        for (size_t second = first; second <= SIZE; second++) {
            const struct ld_slices_part parts[] = {
                {message, first}, {message + first, second}, {message + second, SIZE}};
            struct ld_arena arena = {0};
            struct ld_unpacked unpacked;
            assert_true(unpack((struct ld_slices){parts, 3}, &arena, &unpacked));
            const Logitd__V1__StreamRequest *request = unpacked.message;
            assert_int_equal(request->id, 300);
            assert_int_equal(request->step->sequences[0], 7);
            assert_int_equal(unpacked.logits.size, 8);
            uint8_t scratch[8];
            assert_memory_equal(
                ld_slices_view(unpacked.logits.slices, unpacked.logits.offset, 8, scratch),
                "abcdefgh", 8);
            ld_arena_free(&arena);
        }
    }
}

static void only_a_piece_that_spans_slices_is_copied(void **state) {
    (void)state;
    enum {
        OFFSET = 5,
        RANGE = 8,
        PIECE = 3
    };
    for (size_t cut = 0; cut <= SIZE; cut++) {
        const struct ld_slices_part parts[] = {
            {message, cut}, {message + cut, cut}, {message + cut, SIZE}};
        uint8_t scratch[RANGE];
        const void *pieces[3];
        ld_slices_divide((struct ld_slices){parts, 3}, OFFSET, RANGE, PIECE, scratch, pieces);
        for (size_t start = 0; start < RANGE; start += PIECE) {
            size_t size = RANGE - start < PIECE ? RANGE - start : PIECE;
            bool spans = OFFSET + start < cut && cut < OFFSET + start + size;
            assert_ptr_equal(pieces[start / PIECE], (spans ? scratch : message + OFFSET) + start);
            assert_memory_equal(pieces[start / PIECE], message + OFFSET + start, size);
        }
    }
}

static void logits_in_one_slice_are_not_copied(void **state) {
    (void)state;
    const struct ld_slices_part part = {message, SIZE};
    struct ld_arena arena = {0};
    struct ld_unpacked unpacked;
    assert_true(unpack((struct ld_slices){&part, 1}, &arena, &unpacked));
    assert_int_equal(((const Logitd__V1__StreamRequest *)unpacked.message)->logits.len, 0);
    uint8_t scratch[8];
    assert_ptr_equal(ld_slices_view(unpacked.logits.slices, unpacked.logits.offset, 8, scratch),
                     message + 5);
    ld_arena_free(&arena);
}

static void a_message_that_ends_inside_a_field_is_refused(void **state) {
    (void)state;
    for (size_t size = 0; size <= SIZE; size++) {
        const struct ld_slices_part part = {message, size};
        struct ld_arena arena = {0};
        struct ld_unpacked unpacked;
        bool between_fields = size == 0 || size == 3 || size == 13 || size == SIZE;
        assert_int_equal(unpack((struct ld_slices){&part, 1}, &arena, &unpacked), between_fields);
        ld_arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_reads_the_same_however_it_is_sliced),
        cmocka_unit_test(only_a_piece_that_spans_slices_is_copied),
        cmocka_unit_test(logits_in_one_slice_are_not_copied),
        cmocka_unit_test(a_message_that_ends_inside_a_field_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
