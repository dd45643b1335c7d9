#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/mask/vocabulary/expect.h"
#include "tests/unit.h"

static struct ld_error error;
static char folder[32];

static const char *path_of(const char *name) {
    static char path[128];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

/* Single quotes stand for double ones. */
static void put(const char *name, const char *text) {
    FILE *file = fopen(path_of(name), "w");
    assert_non_null(file);
    for (; *text != '\0'; text++) {
        fputc(*text == '\'' ? '"' : *text, file);
    }
    assert_int_equal(fclose(file), 0);
}

static int make_folder(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/logitd-model-XXXXXX");
    assert_non_null(mkdtemp(folder));
    put("tokenizer.json", "{'decoder': {'type': 'ByteLevel'}, 'model': {'vocab': {'a': 0}},"
                          " 'added_tokens': [{'id': 1, 'content': '<a>', 'special': true},"
                          " {'id': 2, 'content': '<b>', 'special': true}]}");
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int remove_folder(void **state) {
    (void)state;
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static struct ld_vocabulary *load(void) {
    return ld_vocabulary_load(folder, NO_OPTIONS, &error);
}

static void end_tokens_come_from_the_config_files(void **state) {
    (void)state;
    expect_tokens(load(), &error, "'a' special'<a>' special'<b>'");
    put("config.json", "{'eos_token_id': 2}");
    expect_tokens(load(), &error, "'a' special'<a>' end'<b>'");
    put("generation_config.json", "{'eos_token_id': [1]}");
    expect_tokens(load(), &error, "'a' end'<a>' special'<b>'");
    put("tokenizer_config.json", "{'eos_token': {'content': '<b>'}}");
    expect_tokens(load(), &error, "'a' end'<a>' end'<b>'");
}

static void a_file_takes_the_config_beside_it(void **state) {
    (void)state;
    put("config.json", "{'text_config': {'eos_token_id': 1, 'vocab_size': 4}}");
    expect_tokens(ld_vocabulary_load(path_of("tokenizer.json"), NO_OPTIONS, &error), &error,
                  "'a' end'<a>' special'<b>' padding");
}

static void an_encoder_has_no_say_in_the_size(void **state) {
    (void)state;
    put("config.json", "{'vocab_size': 9, 'encoder': {'vocab_size': 9},"
                       " 'decoder': {'eos_token_id': 2, 'vocab_size': 4}}");
    expect_tokens(load(), &error, "'a' special'<a>' end'<b>' padding");
}

static void a_config_may_have_the_numbers_that_only_python_writes(void **state) {
    (void)state;
    put("config.json", "{'a': '\\'', 'time_step_limit': [NaN, -Infinity, Infinity],"
                       " 'eos_token_id': 1}");
    put("tokenizer_config.json", "{'added_tokens_decoder': {'3': {'content': '\\\\NaN'}}}");
    struct ld_vocabulary *vocabulary = load();
    assert_non_null(vocabulary);
    assert_int_equal(ld_vocabulary_end_tokens(vocabulary).ids[0], 1);
    assert_true(ld_bytes_is(ld_vocabulary_piece(vocabulary, 3), "\\NaN"));
    ld_vocabulary_release(vocabulary);
    put("config.json", "{'eos_token_id': NaN}");
    assert_null(load());
    assert_non_null(strstr(error.message, "eos_token_id must be a number"));
}

static void options_override_the_config(void **state) {
    (void)state;
    put("config.json", "{'eos_token_id': 99, 'vocab_size': 99}");
    struct ld_vocabulary_options options = {.end_tokens = IDS(2), .size = 3};
    expect_tokens(ld_vocabulary_load(folder, &options, &error), &error,
                  "'a' special'<a>' end'<b>'");
}

static void added_tokens_that_the_model_lacks_are_dropped(void **state) {
    (void)state;
    put("config.json", "{'vocab_size': 2}");
    expect_tokens(load(), &error, "'a' special'<a>'");
}

static void the_tokenizer_config_names_the_special_tokens_of_a_tiktoken_file(void **state) {
    (void)state;
    assert_int_equal(remove(path_of("tokenizer.json")), 0);
    put("tokenizer.model", "YQ== 0\n");
    put("tokenizer_config.json", "{'eos_token': '<e>', 'added_tokens_decoder':"
                                 " {'1': {'content': '<e>', 'special': true}}}");
    expect_tokens(load(), &error, "'a' end'<e>'");
}

static void an_upload_can_bring_its_config_files(void **state) {
    (void)state;
    struct ld_bytes file = ld_bytes_of("YQ== 0\n");
    struct ld_vocabulary_options options = {
        .config_files = {
            .generation = ld_bytes_of("{\"eos_token_id\": 1}"),
            .model = ld_bytes_of("{\"vocab_size\": 3}"),
            .tokenizer = ld_bytes_of("{\"added_tokens_decoder\": {\"1\": {\"content\": \"<e>\"}}}"),
        }};
    expect_tokens(ld_vocabulary_parse(file, &options, &error), &error, "'a' end'<e>' padding");
    options.config_files.model = ld_bytes_of("[]");
    expect_no_vocabulary(ld_vocabulary_parse(file, &options, &error), &error, LD_INVALID_ARGUMENT,
                         "config.json: the file must hold a JSON object");
}

static struct ld_vocabulary *load_sentencepiece(void) {
    char *model = realpath("tests/mask/fuzz/seeds/tokenizer/pieces.model", NULL);
    assert_non_null(model);
    assert_int_equal(symlink(model, path_of("pieces.model")), 0);
    free(model);
    struct ld_vocabulary *vocabulary =
        ld_vocabulary_load(path_of("pieces.model"), NO_OPTIONS, &error);
    assert_int_equal(remove(path_of("pieces.model")), 0);
    return vocabulary;
}

static void a_model_that_renumbers_its_pieces_is_refused(void **state) {
    (void)state;
    static const char *const signs[][3] = {
        {"config.json", "{'model_type': 'xlm-roberta'}", "its model_type shows"},
        {"tokenizer_config.json", "{'cls_token': '<s>'}", "its cls_token shows"},
        {"tokenizer_config.json", "{'added_tokens_decoder': {'3': {'content': '<unk>'}}}",
         "its unknown token shows"},
    };
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
        put(signs[i][0], signs[i][1]);
        expect_no_vocabulary(load_sentencepiece(), &error, LD_UNSUPPORTED, signs[i][2]);
        struct ld_vocabulary *from_json = load();
        assert_non_null(from_json);
        ld_vocabulary_release(from_json);
        assert_int_equal(remove(path_of(signs[i][0])), 0);
    }
}

static void added_tokens_may_rename_the_pieces_of_a_sentencepiece_model(void **state) {
    (void)state;
    put("tokenizer_config.json", "{'added_tokens_decoder': {'0': {'content': '<unk>'},"
                                 " '1': {'content': '<go>', 'special': true}}}");
    expect_tokens(load_sentencepiece(), &error,
                  "special'<unk>' special'<go>' end'</s>' '\\n' ' the' 'a b' '<0x41>'");
}

static void a_fault_names_its_file(void **state) {
    (void)state;
    put("tokenizer_config.json", "{'eos_token': '<c>'}");
    expect_no_vocabulary(load(), &error, LD_INVALID_ARGUMENT,
                         "tokenizer_config.json: no token is the eos_token \"<c>\"");
    put("config.json", "{'eos_token_id': 3}");
    expect_no_vocabulary(load(), &error, LD_INVALID_ARGUMENT, "config.json: end token 3");
    put("generation_config.json", "{,}");
    expect_no_vocabulary(load(), &error, LD_INVALID_ARGUMENT, "generation_config.json: line 1");
    assert_int_equal(remove(path_of("tokenizer.json")), 0);
    expect_no_vocabulary(load(), &error, LD_INVALID_ARGUMENT, "the folder has no tokenizer.json");
    expect_no_vocabulary(ld_vocabulary_load(path_of("absent"), NO_OPTIONS, &error), &error,
                         LD_INVALID_ARGUMENT, "absent\": cannot read it: No such file");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(end_tokens_come_from_the_config_files),
        IN_FOLDER(a_file_takes_the_config_beside_it),
        IN_FOLDER(an_encoder_has_no_say_in_the_size),
        IN_FOLDER(a_config_may_have_the_numbers_that_only_python_writes),
        IN_FOLDER(options_override_the_config),
        IN_FOLDER(added_tokens_that_the_model_lacks_are_dropped),
        IN_FOLDER(the_tokenizer_config_names_the_special_tokens_of_a_tiktoken_file),
        cmocka_unit_test(an_upload_can_bring_its_config_files),
        IN_FOLDER(a_model_that_renumbers_its_pieces_is_refused),
        IN_FOLDER(added_tokens_may_rename_the_pieces_of_a_sentencepiece_model),
        IN_FOLDER(a_fault_names_its_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
