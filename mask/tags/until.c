/* A state is that of a search for the markers, plus one. Its token sets depend on the markers
 * alone, so all constraints with the same triggers share them. */
#include "mask/tags/until.h"

#include "mask/strings/finder.h"
#include "mask/tags/marker.h"

enum {
    NEVER_IN_MARKERS = 0xFE
};

struct until {
    struct ld_finder finder;
    int last_byte; /* of every marker that ends in text, or LD_ANY_BYTE */
};

struct ld_found ld_until_found(const struct ld_recogniser *until, ld_state state) {
    return ld_search_found(ld_finder_search(until), (uint32_t)(state - 1));
}

uint32_t ld_until_progress(const struct ld_recogniser *until, ld_state state) {
    return ld_search_depth(ld_finder_search(until), (uint32_t)(state - 1));
}

struct ld_found ld_until_first(const struct ld_recogniser *until, struct ld_bytes marker,
                               size_t *read) {
    const struct ld_search *search = ld_finder_search(until);
    uint32_t state = LD_SEARCH_START;
    for (*read = 0; *read < marker.size && ld_search_found(search, state).size == 0; ++*read) {
        state = ld_search_step(search, state, marker.data[*read]);
    }
    return ld_search_found(search, state);
}

static bool is_match(struct ld_recogniser *recogniser, ld_state state) {
    return ld_until_found(recogniser, state).size > 0;
}

static ld_state search_on(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    if (state == LD_DEAD || is_match(recogniser, state)) {
        return LD_DEAD;
    }
    return ld_search_step(ld_finder_search(recogniser), (uint32_t)(state - 1), byte) + 1;
}

static ld_state step(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    return search_on(recogniser, state, byte == LD_CODE_LEAD ? NEVER_IN_MARKERS : byte);
}

static ld_state step_special(struct ld_recogniser *recogniser, ld_state state, uint32_t token) {
    struct ld_token_code code = ld_token_code(token);
    for (size_t i = 0; i < LD_CODE_SIZE; i++) {
        state = search_on(recogniser, state, code.bytes[i]);
    }
    return state != LD_DEAD && ld_until_progress(recogniser, state) > 0 ? state : LD_DEAD;
}

static void next_bytes(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_byte_set *bytes) {
    if (!is_match(recogniser, state)) {
        memset(bytes, 0xFF, sizeof *bytes);
    }
}

const struct ld_trie *ld_until_leavers(struct ld_recogniser *until, ld_state state,
                                       struct ld_mask_builder *builder) {
    const struct until *self = (struct until *)until;
    return ld_mask_leavers(builder, ld_key_with(self->finder.key, state), until, state,
                           self->last_byte);
}

static void add_tokens(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_mask_builder *builder) {
    if (!is_match(recogniser, state)) {
        ld_mask_add_all_but(builder, ld_key_with(((struct ld_finder *)recogniser)->key, state),
                            ld_until_leavers(recogniser, state, builder));
    }
}

static const struct ld_recogniser_type type = {
    .step = step,
    .is_match = is_match,
    .next_bytes = next_bytes,
    .step_special = step_special,
    .add_tokens = add_tokens,
    .free = ld_finder_free,
};

/* No text token completes a marker that ends in a code, so any rare byte will do for those. */
static int common_last_byte(const struct ld_bytes *markers, size_t count) {
    int common = NEVER_IN_MARKERS;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *end = markers[i].data + markers[i].size;
        if (markers[i].size < LD_CODE_SIZE || end[-LD_CODE_SIZE] != LD_CODE_LEAD) {
            common = common == NEVER_IN_MARKERS || common == end[-1] ? end[-1] : LD_ANY_BYTE;
        }
    }
    return common;
}

struct ld_recogniser *ld_until_new(const struct ld_bytes *markers, size_t count,
                                   struct ld_meter *meter) {
    struct ld_recogniser *until = ld_finder_new(&type, sizeof(struct until), markers, count, meter);
    if (until != NULL) {
        ((struct until *)until)->last_byte = common_last_byte(markers, count);
    }
    return until;
}
