#include "cli/load/vocabulary.h"

#include <stdlib.h>

#include "cli/vocabulary_flag.h"

enum {
    END_TOKEN = 256, /* after the bytes */
    LETTERS = 26,
    MAX_PIECE_SIZE = 8,
};

/* Words count up from "aa", each without a leading space and then with one. */
static size_t spell(size_t token, char *piece) {
    if (token <= END_TOKEN) {
        piece[0] = (char)token;
        return 1;
    }
    size_t word = token - END_TOKEN - 1;
    size_t size = word % 2;
    piece[0] = ' ';
    for (size_t rest = word / 2 + LETTERS + 1; rest > 0; rest = (rest - 1) / LETTERS) {
        piece[size++] = (char)('a' + (rest - 1) % LETTERS);
    }
    return size;
}

static logitd_vocabulary *explain(logitd_vocabulary *vocabulary, const logitd_error *cause,
                                  struct ld_error *error) {
    if (vocabulary == NULL) {
        ld_error_set(error, LD_INVALID_ARGUMENT, "%s", cause->message);
    }
    return vocabulary;
}

logitd_vocabulary *ld_load_invent_vocabulary(size_t size, struct ld_error *error) {
    logitd_text *pieces = calloc(size, sizeof *pieces + MAX_PIECE_SIZE);
    if (pieces == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    for (size_t token = 0; token < size; token++) {
        char *piece = (char *)(pieces + size) + token * MAX_PIECE_SIZE;
        pieces[token] = (logitd_text){piece, spell(token, piece)};
    }
    logitd_token end = END_TOKEN;
    logitd_vocabulary_options options = logitd_vocabulary_options_default();
    options.end_tokens = options.special_tokens = (logitd_tokens){&end, size > END_TOKEN};
    logitd_error cause;
    logitd_vocabulary *vocabulary =
        logitd_vocabulary_from_pieces((logitd_texts){pieces, size}, &options, &cause);
    free(pieces);
    return explain(vocabulary, &cause, error);
}

static logitd_tokens tokens_of(struct ld_token_list list) {
    return (logitd_tokens){(const logitd_token *)list.ids, list.count};
}

logitd_vocabulary *ld_load_read_vocabulary(const char *value, struct ld_error *error) {
    struct ld_arena arena = {0};
    struct ld_vocabulary_flag flag;
    logitd_vocabulary *vocabulary = NULL;
    if (ld_vocabulary_source_parse(value, &arena, &flag, error)) {
        logitd_vocabulary_options options = logitd_vocabulary_options_default();
        options.end_tokens = tokens_of(flag.options.end_tokens);
        options.special_tokens = tokens_of(flag.options.special_tokens);
        options.size = flag.options.size;
        logitd_error cause;
        vocabulary =
            explain(logitd_vocabulary_from_file(flag.path, &options, &cause), &cause, error);
    }
    ld_arena_free(&arena);
    return vocabulary;
}
