#include <stdio.h>

#include "base/array.h"
#include "tests/mask/vocabulary/expect.h"
#include "tests/unit.h"

#define SAMPLES "tests/mask/fuzz/seeds/tokenizer/"

static struct ld_error error;

static struct ld_vocabulary *load(const char *path) {
    return ld_vocabulary_load(path, NO_OPTIONS, &error);
}

/* Single quotes stand for double ones. */
static struct ld_vocabulary *parse(const char *file) {
    uint8_t text[4096];
    size_t size = strlen(file);
    for (size_t i = 0; i < size; i++) {
        text[i] = file[i] == '\'' ? '"' : (uint8_t)file[i];
    }
    return ld_vocabulary_parse((struct ld_bytes){text, size}, NO_OPTIONS, &error);
}

static void byte_level_names_become_their_bytes(void **state) {
    (void)state;
    expect_tokens(load(SAMPLES "byte_level.json"), &error,
                  "'the' ' the' '\\n' '\\xF0\\x9F' '\\x98\\x8A' '\\x00' '\\xAD' special'<|end|>' "
                  "padding 'café au lait'");
}

static void the_byte_level_alphabet_covers_every_byte(void **state) {
    (void)state;
    char file[8192] = "{\"decoder\": {\"type\": \"ByteLevel\"}, \"model\": {\"vocab\": {";
    char *end = file + strlen(file);
    for (unsigned byte = 0, spare = 0x100; byte < 256; byte++) {
        bool visible = (byte >= '!' && byte <= '~') || (byte >= 0xA1 && byte != 0xAD);
        end += sprintf(end, "\"\\u%04X\": %u%s", visible ? byte : spare++, byte,
                       byte < 255 ? "," : "}}}");
    }
    struct ld_vocabulary *vocabulary = ld_vocabulary_parse(ld_bytes_of(file), NO_OPTIONS, &error);
    assert_non_null(vocabulary);
    for (uint32_t id = 0; id < 256; id++) {
        struct ld_bytes byte = {&(uint8_t){(uint8_t)id}, 1};
        assert_true(ld_bytes_equal(ld_vocabulary_piece(vocabulary, id), byte));
    }
    ld_vocabulary_release(vocabulary);
}

static void sentencepiece_styles_keep_the_leading_space(void **state) {
    (void)state;
    expect_tokens(load(SAMPLES "byte_fallback.json"), &error,
                  "special'<unk>' special'</s>' '\\n' '\\xF0' ' the' '  ' 'é'");
    expect_tokens(load(SAMPLES "unigram.json"), &error, "' the' special'<unk>' '<0x0A>'");
    expect_tokens(load(SAMPLES "pieces.model"), &error,
                  "special'<unk>' special'<s>' end'</s>' '\\n' ' the' 'a b' '<0x41>'");
}

static void word_pieces_carry_their_space(void **state) {
    (void)state;
    expect_tokens(load(SAMPLES "word_piece.json"), &error, "special'[UNK]' ' the' 'm' '.'");
    expect_tokens(parse("{'decoder': {'type': 'BPEDecoder', 'suffix': '</w>'},"
                        " 'model': {'vocab': {'th': 0, 'e</w>': 1}}}"),
                  &error, "'th' 'e '");
}

static void a_byte_level_word_may_end_with_a_mark(void **state) {
    (void)state;
    expect_tokens(parse("{'decoder': {'type': 'ByteLevel'}, 'model': {'end_of_word_suffix': '</w>',"
                        " 'vocab': {'caf': 0, 'Ã©</w>': 1}}}"),
                  &error, "'caf' 'é '");
    expect_tokens(parse("{'decoder': {'type': 'ByteLevel'}, 'model': {'end_of_word_suffix': '',"
                        " 'vocab': {'a</w>': 0}}}"),
                  &error, "'a</w>'");
}

static void without_a_decoder_the_pre_tokenizer_decides(void **state) {
    (void)state;
    expect_tokens(parse("{'pre_tokenizer': {'pretokenizers': [{'type': 'Digits'},"
                        " {'type': 'ByteLevel'}]}, 'model': {'vocab': {'Ġa': 0}}}"),
                  &error, "' a'");
}

static void a_tiktoken_file_takes_special_tokens_from_the_options(void **state) {
    (void)state;
    struct ld_vocabulary_options options = {.end_tokens = IDS(6), .special_tokens = IDS(5)};
    expect_tokens(ld_vocabulary_load(SAMPLES "ranks.tiktoken", &options, &error), &error,
                  "'the' ' the' '\\xF0\\x9F' padding '\\x00' special'' end''");
}

static void the_way_a_file_was_saved_changes_nothing(void **state) {
    (void)state;
    static const char *const files[] = {
        "YQ== 0\nIGI= 1",
        "\xEF\xBB\xBFYQ== 0\r\nIGI= 1\r\n\r\n",
        "\nIGI=\t1 \rYQ==  0\r",
        "\xEF\xBB\xBF\r\n{'decoder': {'type': 'Fuse'},\r\n'model': {'vocab': {'a': 0, ' b': 1}}}",
    };
    for (size_t i = 0; i < LD_COUNT_OF(files); i++) {
        expect_tokens(parse(files[i]), &error, "'a' ' b'");
    }
}

static void a_broken_file_is_refused_with_its_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {" \n", "is empty"},
        {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
        {"<!DOCTYPE html>", "HTML"},
        {"\xFF\xFE{", "UTF-16"},
        {"\x1F\x8B\x08", "gzip"},
        {"hello world", "not a tokenizer.json, a SentencePiece model or a tiktoken file"},
        {"YQ== 0\nY=Q= 1\n", "line 2: expected a piece in base64"},
        {"YQ== 0\nYg", "may be cut short"},
        {"YQ== 0\nYg== 0\n", "token id 0 is given twice"},
        {"YQ== 0\nYg== -1\n", "whole number"},
        {"{'model':\n {'vocab': ", "line 2, column 12: invalid JSON"},
        {"{'a': 0}", "not a tokenizer.json"},
        {"{'a': 0, 'model': 1}", "transformers can save one from a vocab.json"},
        {"{'decoder': {'type': 'Fuse'}, 'model': {'vocab': {'a': '0'}}}", "model.vocab[\"a\"]"},
        {"{'decoder': {'type': 'Fuse'}, 'model': {'vocab': ['a']}}", "must be a pair"},
        {"{'decoder': {'type': 'Fuse'}, 'model': {'vocab': {}}, 'added_tokens': [{'id': 0}]}",
         "added_tokens[0]: \"content\" must be a string"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        expect_no_vocabulary(parse(cases[i][0]), &error, LD_INVALID_ARGUMENT, cases[i][1]);
    }
    expect_no_vocabulary(parse("YQ== 99999999999\n"), &error, LD_LIMIT_EXCEEDED, "too large");
}

static void a_decoder_without_exact_pieces_is_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"null", "has no decoder"},
        {"{'type': 'CTC'}", "\"CTC\" is not supported"},
        {"{'type': 'Replace', 'pattern': {'Regex': ' +'}}", "Regex pattern"},
        {"{'type': 'Sequence', 'decoders': [{'type': 'Fuse'},"
         " {'type': 'Replace', 'pattern': {'String': 'ab'}, 'content': ''}]}",
         "across tokens"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(cases); i++) {
        char file[256];
        snprintf(file, sizeof file, "{'decoder': %s, 'model': {'vocab': {'a': 0}}}", cases[i][0]);
        expect_no_vocabulary(parse(file), &error, LD_UNSUPPORTED, cases[i][1]);
    }
}

static void a_sentencepiece_model_cut_anywhere_is_refused(void **state) {
    (void)state;
    uint8_t model[256];
    FILE *file = fopen(SAMPLES "pieces.model", "rb");
    assert_non_null(file);
    size_t size = fread(model, 1, sizeof model, file);
    fclose(file);
    assert_in_range(size, 10, sizeof model - 1);
    for (size_t cut = 4; cut < size; cut++) {
        expect_no_vocabulary(ld_vocabulary_parse((struct ld_bytes){model, cut}, NO_OPTIONS, &error),
                             &error, LD_INVALID_ARGUMENT, "cut short");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(byte_level_names_become_their_bytes),
        cmocka_unit_test(the_byte_level_alphabet_covers_every_byte),
        cmocka_unit_test(sentencepiece_styles_keep_the_leading_space),
        cmocka_unit_test(word_pieces_carry_their_space),
        cmocka_unit_test(a_byte_level_word_may_end_with_a_mark),
        cmocka_unit_test(without_a_decoder_the_pre_tokenizer_decides),
        cmocka_unit_test(a_tiktoken_file_takes_special_tokens_from_the_options),
        cmocka_unit_test(the_way_a_file_was_saved_changes_nothing),
        cmocka_unit_test(a_broken_file_is_refused_with_its_cause),
        cmocka_unit_test(a_decoder_without_exact_pieces_is_refused),
        cmocka_unit_test(a_sentencepiece_model_cut_anywhere_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
