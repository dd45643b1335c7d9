#include <openssl/sha.h>

#include "tests/mask/vocabulary/expect.h"
#include "tests/unit.h"

static struct ld_error error;

static struct ld_vocabulary *three_pieces(struct ld_vocabulary_options options) {
    const struct ld_bytes pieces[] = {ld_bytes_of("</s>"), {(const uint8_t *)"\0\xF0", 2}, {0}};
    return ld_vocabulary_from_pieces(pieces, 3, &options, &error);
}

static struct ld_vocabulary *bare(struct ld_vocabulary_options options) {
    return ld_vocabulary_bare(&options, &error);
}

#define PIECES(...) three_pieces((struct ld_vocabulary_options){__VA_ARGS__})
#define BARE(...) bare((struct ld_vocabulary_options){__VA_ARGS__})

static void pieces_keep_their_bytes(void **state) {
    (void)state;
    expect_tokens(PIECES(.size = 0), &error, "'</s>' '\\x00\\xF0' ''");
}

static void options_mark_and_pad(void **state) {
    (void)state;
    expect_tokens(PIECES(.end_tokens = IDS(2, 0, 2), .special_tokens = IDS(1, 0), .size = 5),
                  &error, "end'</s>' special'\\x00\\xF0' end'' padding padding");
}

static void options_must_fit_the_tokens(void **state) {
    (void)state;
    expect_no_vocabulary(PIECES(.end_tokens = IDS(3), .size = 5), &error, LD_INVALID_ARGUMENT,
                         "end token 3 is out of range");
    expect_no_vocabulary(PIECES(.special_tokens = IDS(UINT32_MAX)), &error, LD_INVALID_ARGUMENT,
                         "special token 4294967295 is out of range");
    expect_no_vocabulary(PIECES(.size = 2), &error, LD_INVALID_ARGUMENT, "at least 3");
    expect_no_vocabulary(PIECES(.size = LD_MAX_VOCABULARY_SIZE + 1), &error, LD_LIMIT_EXCEEDED,
                         "at most 2097152 ids");
}

static void a_piece_has_a_size_limit(void **state) {
    (void)state;
    static const uint8_t zeros[LD_MAX_PIECE_SIZE + 1];
    struct ld_bytes piece = {zeros, LD_MAX_PIECE_SIZE};
    struct ld_vocabulary *vocabulary = ld_vocabulary_from_pieces(&piece, 1, NO_OPTIONS, &error);
    assert_int_equal(ld_vocabulary_piece(vocabulary, 0).size, LD_MAX_PIECE_SIZE);
    ld_vocabulary_release(vocabulary);
    piece.size++;
    expect_no_vocabulary(ld_vocabulary_from_pieces(&piece, 1, NO_OPTIONS, &error), &error,
                         LD_LIMIT_EXCEEDED, "4097 bytes");
}

static void there_is_no_empty_vocabulary(void **state) {
    (void)state;
    expect_no_vocabulary(BARE(.size = 0), &error, LD_INVALID_ARGUMENT, "at least one token");
    expect_no_vocabulary(ld_vocabulary_from_pieces(NULL, 0, NO_OPTIONS, &error), &error,
                         LD_INVALID_ARGUMENT, "at least one token");
}

static void a_bare_vocabulary_takes_a_byte_a_token(void **state) {
    (void)state;
    expect_tokens(BARE(.size = 3, .end_tokens = IDS(1)), &error, "'' end'' ''");
    struct ld_vocabulary *vocabulary = BARE(.size = LD_MAX_VOCABULARY_SIZE);
    assert_false(ld_vocabulary_has_text(vocabulary));
    assert_in_range(ld_vocabulary_memory(vocabulary), 1, LD_MAX_VOCABULARY_SIZE + 256);
    ld_vocabulary_release(vocabulary);
}

static void expect_hash(struct ld_vocabulary *vocabulary, const char *content, size_t size) {
    uint8_t hash[SHA256_DIGEST_LENGTH];
    SHA256((const uint8_t *)content, size, hash);
    assert_memory_equal(ld_vocabulary_hash(vocabulary), hash, sizeof hash);
    ld_vocabulary_release(vocabulary);
}

static void the_hash_has_the_documented_layout(void **state) {
    (void)state;
    static const char with_text[] = "\4\0\0\0"
                                    "\1\0\0\0"
                                    "\0\0\0\0"
                                    "\1\0\0\2"
                                    "\4\0\0\0\6\0\0\0\6\0\0\0\6\0\0\0"
                                    "</s>\0\xF0";
    static const char without[] = "\2\0\0\0"
                                  "\0\0\0\0"
                                  "\0\0";
    expect_hash(PIECES(.end_tokens = IDS(0), .size = 4), with_text, sizeof with_text - 1);
    expect_hash(BARE(.size = 2), without, sizeof without - 1);
}

static void the_last_reference_frees_it(void **state) {
    (void)state;
    struct ld_vocabulary *vocabulary = BARE(.size = 1);
    ld_vocabulary_release(ld_vocabulary_retain(vocabulary));
    expect_tokens(vocabulary, &error, "''");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_keep_their_bytes),
        cmocka_unit_test(options_mark_and_pad),
        cmocka_unit_test(options_must_fit_the_tokens),
        cmocka_unit_test(a_piece_has_a_size_limit),
        cmocka_unit_test(there_is_no_empty_vocabulary),
        cmocka_unit_test(a_bare_vocabulary_takes_a_byte_a_token),
        cmocka_unit_test(the_hash_has_the_documented_layout),
        cmocka_unit_test(the_last_reference_frees_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
