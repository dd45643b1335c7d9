#include "tests/mask/vocabulary/expect.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/bitset.h"
#include "tests/unit.h"

static void describe(const struct ld_vocabulary *vocabulary, FILE *out) {
    struct ld_token_list ends = ld_vocabulary_end_tokens(vocabulary);
    const uint32_t *real = ld_vocabulary_real_tokens(vocabulary);
    size_t ends_seen = 0;
    for (uint32_t id = 0; id < ld_vocabulary_size(vocabulary); id++) {
        enum ld_token_kind kind = ld_vocabulary_kind(vocabulary, id);
        bool is_end = ends_seen < ends.count && ends.ids[ends_seen] == id;
        ends_seen += is_end;
        assert_int_equal(real == NULL || ld_bitset_has(real, id), kind != LD_TOKEN_PADDING);
        assert_true(!is_end || kind == LD_TOKEN_SPECIAL);
        fputs(id == 0 ? "" : " ", out);
        fputs(is_end ? "end" : kind == LD_TOKEN_SPECIAL ? "special" : "", out);
        struct ld_quoted piece = ld_quote(ld_vocabulary_piece(vocabulary, id));
        fputs(kind == LD_TOKEN_PADDING ? "padding" : piece.text, out);
    }
    assert_int_equal(ends_seen, ends.count);
}

void expect_tokens(struct ld_vocabulary *vocabulary, const struct ld_error *error,
                   const char *tokens) {
    if (vocabulary == NULL) {
        fail_msg("%s", error->message);
    }
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_non_null(out);
    describe(vocabulary, out);
    fclose(out);
    for (char *quote = text; (quote = strchr(quote, '"')) != NULL;) {
        *quote = '\'';
    }
    assert_string_equal(text, tokens);
    free(text);
    ld_vocabulary_release(vocabulary);
}

void expect_no_vocabulary(const struct ld_vocabulary *vocabulary, const struct ld_error *error,
                          enum ld_code code, const char *words) {
    if (vocabulary != NULL || error->code != code || strstr(error->message, words) == NULL) {
        fail_msg("expected \"%s\", got: %s", words, vocabulary ? "no error" : error->message);
    }
}
