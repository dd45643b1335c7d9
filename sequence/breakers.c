/* The text is read backwards, so that the search ends at the last breaker, which is usually near.
 */
#include "sequence/breakers.h"

#include "base/array.h"
#include "sequence/limits.h"

static bool reverse(struct ld_bytes string, size_t index, struct ld_bytes *reversed,
                    struct ld_arena *arena, struct ld_error *error) {
    if (string.size == 0 || string.size > LD_MAX_BREAKER_SIZE) {
        return LD_FAIL(error, string.size == 0 ? LD_INVALID_ARGUMENT : LD_LIMIT_EXCEEDED,
                       "dry_sequence_breakers[%zu] has %zu bytes; it must have from 1 to %u", index,
                       string.size, LD_MAX_BREAKER_SIZE);
    }
    uint8_t *bytes = LD_ARENA_NEW(arena, uint8_t, string.size);
    for (size_t i = 0; bytes != NULL && i < string.size; i++) {
        bytes[i] = string.data[string.size - 1 - i];
    }
    *reversed = (struct ld_bytes){bytes, string.size};
    return bytes != NULL || ld_out_of_memory(error);
}

static bool build(struct ld_search **search, struct ld_breaker_strings strings,
                  struct ld_arena *arena, struct ld_error *error) {
    struct ld_bytes reversed[LD_MAX_BREAKERS];
    if (strings.count > LD_MAX_BREAKERS) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                       "dry_sequence_breakers has %zu strings; the limit is %u", strings.count,
                       LD_MAX_BREAKERS);
    }
    for (size_t i = 0; i < strings.count; i++) {
        if (!reverse(strings.items[i], i, &reversed[i], arena, error)) {
            return false;
        }
    }
    *search = ld_search_new(reversed, strings.count);
    return *search != NULL || ld_out_of_memory(error);
}

bool ld_breakers_compile(struct ld_search **search, const struct ld_breaker_strings *strings,
                         const struct ld_vocabulary *vocabulary, struct ld_arena *arena,
                         struct ld_error *error) {
    const struct ld_bytes usual[] = {ld_bytes_of("\n"), ld_bytes_of(":"), ld_bytes_of("\""),
                                     ld_bytes_of("*")};
    if (strings == NULL) {
        return !ld_vocabulary_has_text(vocabulary) ||
               build(search, (struct ld_breaker_strings){usual, LD_COUNT_OF(usual)}, arena, error);
    }
    if (strings->count == 0) {
        return true;
    }
    return ld_vocabulary_has_text(vocabulary)
               ? build(search, *strings, arena, error)
               : LD_FAIL(error, LD_INVALID_ARGUMENT,
                         "dry_sequence_breakers needs a vocabulary with text; leave it unset");
}

struct reading {
    uint32_t state;
    size_t size; /* of all that has been read */
};

/* Reads one more token. Of the breakers that start in it, returns the fewest bytes that follow one,
 * or SIZE_MAX. */
static size_t read_token(const struct ld_breaker_set *set, struct reading *reading,
                         uint32_t token) {
    struct ld_bytes piece = ld_vocabulary_piece(set->vocabulary, token);
    size_t fewest = SIZE_MAX;
    for (size_t i = piece.size; i > 0; i--) {
        reading->state = ld_search_step(set->search, reading->state, piece.data[i - 1]);
        reading->size++;
        uint32_t found = ld_search_found(set->search, reading->state).size;
        fewest = found > 0 && reading->size - found < fewest ? reading->size - found : fewest;
    }
    return fewest;
}

static bool holds_one(const void *set, uint32_t token) {
    return read_token(set, &(struct reading){LD_SEARCH_START, 0}, token) != SIZE_MAX;
}

static uint32_t tokens_since(const struct ld_breaker_set *set, struct ld_recent recent) {
    struct reading reading = {LD_SEARCH_START, 0};
    size_t after = SIZE_MAX;
    for (uint32_t i = recent.count; i > 0 && after == SIZE_MAX; i--) {
        after = read_token(set, &reading, recent.tokens[i - 1]);
    }
    if (after == SIZE_MAX) {
        return UINT32_MAX;
    }
    for (uint32_t count = 0;; count++) {
        size_t size =
            ld_vocabulary_piece(set->vocabulary, recent.tokens[recent.count - 1 - count]).size;
        if (size > after) {
            return count;
        }
        after -= size;
    }
}

struct ld_breakers ld_breakers_in(const struct ld_breaker_set *set, struct ld_recent recent) {
    if (set->search == NULL) {
        return (struct ld_breakers){0};
    }
    recent = ld_recent_last(recent, LD_MAX_REPEAT + LD_MAX_BREAKER_SIZE);
    return (struct ld_breakers){holds_one, set, tokens_since(set, recent)};
}
