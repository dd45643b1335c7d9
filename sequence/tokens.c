#include "sequence/tokens.h"

#include <stdlib.h>

bool ld_tokens_check(struct ld_token_list tokens, size_t limit, const char *name,
                     const struct ld_vocabulary *vocabulary, struct ld_error *error) {
    if (tokens.count > limit) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "%s has %zu tokens; the limit is %zu", name,
                       tokens.count, limit);
    }
    uint32_t size = ld_vocabulary_size(vocabulary);
    for (size_t i = 0; i < tokens.count; i++) {
        if (tokens.ids[i] >= size) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT,
                           "%s has token %d at index %zu; this vocabulary's ids are 0 to %u", name,
                           (int32_t)tokens.ids[i], i, size - 1);
        }
    }
    return true;
}

int ld_tokens_compare(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

bool ld_tokens_union(struct ld_token_list first, struct ld_token_list second,
                     const struct ld_vocabulary *vocabulary, struct ld_arena *arena,
                     struct ld_token_list *set) {
    size_t total = first.count + second.count;
    uint32_t *ids = LD_ARENA_NEW(arena, uint32_t, total);
    if (ids == NULL) {
        return false;
    }
    for (size_t i = 0; i < total; i++) {
        ids[i] = i < first.count ? first.ids[i] : second.ids[i - first.count];
    }
    qsort(ids, total, sizeof *ids, ld_tokens_compare);
    size_t count = 0;
    for (size_t i = 0; i < total; i++) {
        bool repeated = count > 0 && ids[count - 1] == ids[i];
        if (!repeated && ld_vocabulary_kind(vocabulary, ids[i]) != LD_TOKEN_PADDING) {
            ids[count++] = ids[i];
        }
    }
    *set = (struct ld_token_list){ids, count};
    return true;
}

bool ld_tokens_contain(struct ld_token_list set, uint32_t token) {
    return set.count > 0 &&
           bsearch(&token, set.ids, set.count, sizeof token, ld_tokens_compare) != NULL;
}
