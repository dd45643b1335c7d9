/* A fuzzer's walk through masks, which aborts at a dead end or at a mask that is not exact. */
#pragma once

#include <stdlib.h>

#include "base/array.h"
#include "base/bitset.h"
#include "mask/matcher.h"

enum {
    MOST_STEPS = 12,
    END_TOKEN = 256
};

static inline struct ld_vocabulary *make_vocabulary(void) {
    static const char *const words[] = {"</s>",
                                        "<S>",
                                        "<T>",
                                        "ab",
                                        "aa",
                                        "abab",
                                        "<a",
                                        "a>",
                                        "><",
                                        ">a<",
                                        "</a>",
                                        "a</",
                                        "\xFF\x80\x80\x84\x81"};
    uint8_t bytes[256];
    struct ld_bytes pieces[256 + LD_COUNT_OF(words)];
    for (size_t i = 0; i < 256; i++) {
        bytes[i] = (uint8_t)i;
        pieces[i] = (struct ld_bytes){&bytes[i], 1};
    }
    for (size_t i = 0; i < LD_COUNT_OF(words); i++) {
        pieces[256 + i] = ld_bytes_of(words[i]);
    }
    uint32_t specials[] = {END_TOKEN, END_TOKEN + 1, END_TOKEN + 2};
    struct ld_vocabulary_options options = {.end_tokens = {specials, 1},
                                            .special_tokens = {specials, 3}};
    return ld_vocabulary_from_pieces(pieces, LD_COUNT_OF(pieces), &options, &(struct ld_error){0});
}

static inline struct ld_bytes take_field(struct ld_bytes *input) {
    const uint8_t *bar = memchr(input->data, '|', input->size);
    struct ld_bytes field = {input->data, bar == NULL ? 0 : (size_t)(bar - input->data)};
    if (bar != NULL) {
        *input = (struct ld_bytes){bar + 1, input->size - field.size - 1};
    }
    return field;
}

static inline bool has(struct ld_mask mask, uint32_t token) {
    bool found = mask.bits != NULL && ld_bitset_has(mask.bits, token);
    for (uint32_t i = 0; mask.bits == NULL && i < mask.count; i++) {
        found |= mask.ids[i] == token;
    }
    return found;
}

/* Takes the first allowed token from `wish` on. False at the end, or at a limit. */
static inline bool check_step(struct ld_matcher *matcher, uint32_t size, uint32_t wish) {
    struct ld_mask mask;
    struct ld_error error = {0};
    if (!ld_matcher_mask(matcher, &mask, &error)) {
        return false;
    }
    struct ld_matcher *probe = ld_matcher_fork(matcher);
    for (uint32_t token = 0; token < size && error.code != LD_LIMIT_EXCEEDED; token++) {
        bool accepted = ld_matcher_accept(probe, token, &error);
        if (accepted != has(mask, token) && error.code != LD_LIMIT_EXCEEDED) {
            abort();
        }
        ld_matcher_rewind(probe, accepted);
    }
    ld_matcher_free(probe);
    if (mask.count == 0 && !ld_matcher_is_match(matcher)) {
        abort();
    }
    for (uint32_t i = 0; i < size; i++) {
        uint32_t token = (wish + i) % size;
        if (has(mask, token)) {
            return ld_matcher_accept(matcher, token, &error);
        }
    }
    return false;
}

static inline void check(const struct ld_constraint_source *source, struct ld_bytes wishes) {
    static struct ld_vocabulary *vocabulary;
    vocabulary = vocabulary != NULL ? vocabulary : make_vocabulary();
    struct ld_constraint_limits limits = {4096, 100000, 100000, 4 << 20, 1 << 20};
    struct ld_compiler *compiler = ld_compiler_new(&limits);
    struct ld_error error = {0};
    struct ld_constraint *constraint = ld_compile(compiler, vocabulary, source, NULL, &error);
    if (constraint == NULL && (error.code == LD_OK || error.message[0] == '\0')) {
        abort();
    }
    struct ld_matcher *matcher = constraint == NULL ? NULL : ld_matcher_new(constraint);
    for (size_t i = 0; matcher != NULL && i < wishes.size && i < MOST_STEPS; i++) {
        /* The highest bytes stand for the longer tokens. */
        uint32_t wish = wishes.data[i] < 0xF0 ? wishes.data[i] : wishes.data[i] + 16U;
        if (!check_step(matcher, ld_vocabulary_size(vocabulary), wish)) {
            break;
        }
    }
    ld_matcher_free(matcher);
    ld_constraint_release(constraint);
    ld_compiler_free(compiler);
}
