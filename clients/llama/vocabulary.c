/* A llama_vocab as a logitd vocabulary. The pieces are the bytes that llama.cpp itself prints. */
#include <logitd/llama.h>
#include <stdlib.h>

#include "clients/llama/failure.h"

struct listing {
    char *bytes;
    logitd_text *pieces;
    logitd_token *end_tokens;
    logitd_token *special_tokens;
};

/* Converters fill a vocabulary up to the model's width with unused tokens. */
static int32_t count_without_padding(const struct llama_vocab *vocab) {
    int32_t count = llama_vocab_n_tokens(vocab);
    while (count > 0 && (llama_vocab_get_attr(vocab, count - 1) & LLAMA_TOKEN_ATTR_UNUSED) &&
           !llama_vocab_is_eog(vocab, count - 1)) {
        count--;
    }
    return count;
}

/* With too little room, llama.cpp returns the size negated. */
static int32_t write_piece(const struct llama_vocab *vocab, llama_token token, char *to,
                           int32_t room) {
    return abs(llama_token_to_piece(vocab, token, to, room, 0, true));
}

static bool read_pieces(const struct llama_vocab *vocab, int32_t count, struct listing *listing) {
    char none;
    size_t total = 0;
    for (llama_token token = 0; token < count; token++) {
        listing->pieces[token].size = (size_t)write_piece(vocab, token, &none, 0);
        total += listing->pieces[token].size;
    }
    char *next = listing->bytes = malloc(total + 1);
    for (llama_token token = 0; next != NULL && token < count; token++) {
        listing->pieces[token].data = next;
        next += write_piece(vocab, token, next, (int32_t)listing->pieces[token].size);
    }
    return next != NULL;
}

static logitd_vocabulary_options read_kinds(const struct llama_vocab *vocab, int32_t count,
                                            const struct listing *listing) {
    const unsigned hidden = LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN;
    logitd_vocabulary_options options = logitd_vocabulary_options_default();
    options.size = (size_t)llama_vocab_n_tokens(vocab);
    options.end_tokens.items = listing->end_tokens;
    options.special_tokens.items = listing->special_tokens;
    for (llama_token token = 0; token < count; token++) {
        if (llama_vocab_is_eog(vocab, token)) {
            listing->end_tokens[options.end_tokens.count++] = token;
        } else if ((llama_vocab_get_attr(vocab, token) & hidden) ||
                   listing->pieces[token].size == 0) {
            listing->special_tokens[options.special_tokens.count++] = token;
        }
    }
    return options;
}

/* llama.cpp does not tell, so it is asked to decode a word. */
static logitd_first_space find_first_space(const struct llama_vocab *vocab, logitd_texts pieces) {
    for (llama_token token = 0; (size_t)token < pieces.count; token++) {
        logitd_text piece = pieces.items[token];
        char text[16];
        if (piece.size > 1 && piece.size <= sizeof text && piece.data[0] == ' ' &&
            piece.data[1] >= 'a' && piece.data[1] <= 'z') {
            int32_t size = llama_detokenize(vocab, &token, 1, text, sizeof text, false, false);
            return size > 0 && text[0] != ' ' ? LOGITD_FIRST_SPACE_DROPPED
                                              : LOGITD_FIRST_SPACE_KEPT;
        }
    }
    return LOGITD_FIRST_SPACE_KEPT;
}

logitd_vocabulary *logitd_vocabulary_from_llama(const struct llama_vocab *vocab,
                                                logitd_error *error) {
    if (vocab == NULL) {
        return ld_llama_fail(error, LOGITD_INVALID_ARGUMENT, "the llama_vocab is NULL");
    }
    /* llama.cpp aborts when it is asked about a token of such a model. */
    if (llama_vocab_type(vocab) == LLAMA_VOCAB_TYPE_NONE) {
        return logitd_vocabulary_of_size((size_t)llama_vocab_n_tokens(vocab), NULL, error);
    }
    int32_t count = count_without_padding(vocab);
    size_t room = (size_t)count + 1;
    struct listing listing = {.pieces = calloc(room, sizeof(logitd_text)),
                              .end_tokens = calloc(room, sizeof(logitd_token)),
                              .special_tokens = calloc(room, sizeof(logitd_token))};
    logitd_vocabulary *vocabulary;
    if (listing.pieces != NULL && listing.end_tokens != NULL && listing.special_tokens != NULL &&
        read_pieces(vocab, count, &listing)) {
        logitd_vocabulary_options options = read_kinds(vocab, count, &listing);
        logitd_texts pieces = {listing.pieces, (size_t)count};
        options.first_space = find_first_space(vocab, pieces);
        vocabulary = logitd_vocabulary_from_pieces(pieces, &options, error);
    } else {
        vocabulary = ld_llama_out_of_memory(error);
    }
    free(listing.bytes);
    free(listing.pieces);
    free(listing.end_tokens);
    free(listing.special_tokens);
    return vocabulary;
}
