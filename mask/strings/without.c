/* A state is that of a search for the strings, plus one.
 *
 * A token is refused if it holds a string, or completes one that the text has begun. The first kind
 * is the same in every state and is found once. The second lies on a few paths of the token trie.
 */
#include "mask/strings/without.h"

#include "mask/strings/finder.h"
#include "mask/tokens/builder.h"

static ld_state step(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    const struct ld_search *search = ld_finder_search(recogniser);
    uint32_t next = ld_search_step(search, (uint32_t)(state - 1), byte);
    return ld_search_found(search, next).size > 0 ? LD_DEAD : next + 1;
}

/* A special token adds nothing to the text, so a string can be spelt around it. */
static ld_state step_special(struct ld_recogniser *recogniser, ld_state state, uint32_t token) {
    (void)recogniser;
    (void)token;
    return state;
}

static bool is_match(struct ld_recogniser *recogniser, ld_state state) {
    (void)recogniser;
    (void)state;
    return true;
}

/* Matches the bytes that complete a string begun before them. Its state is that of the search, plus
 * one, under a count of the bytes read. */
struct completion {
    struct ld_recogniser recogniser;
    const struct ld_search *search;
};

static bool is_completed(struct ld_recogniser *recogniser, ld_state state) {
    return ld_search_found(((struct completion *)recogniser)->search, (uint32_t)state - 1).size > 0;
}

static ld_state step_completion(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    const struct ld_search *search = ((struct completion *)recogniser)->search;
    uint32_t next = ld_search_step(search, (uint32_t)state - 1, byte);
    uint64_t read = (state >> 32) + 1;
    bool begun_before = ld_search_depth(search, next) > read;
    return begun_before && !is_completed(recogniser, state) ? read << 32 | (next + 1) : LD_DEAD;
}

static void add_tokens(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_mask_builder *builder) {
    static const struct ld_recogniser_type completion_type = {
        .step = step_completion,
        .is_match = is_completed,
    };
    const struct ld_finder *finder = (struct ld_finder *)recogniser;
    if (ld_search_state_count(finder->search) == 1) {
        ld_mask_add_all_but(builder, finder->key, NULL);
        return;
    }
    ld_mask_add_shared(builder, finder->key, recogniser, recogniser->start, ld_mask_walk_all);
    struct completion completion = {{&completion_type, recogniser->meter, state}, finder->search};
    ld_mask_remove_matched(builder, &completion.recogniser, state);
}

static const struct ld_recogniser_type type = {
    .step = step,
    .is_match = is_match,
    .step_special = step_special,
    .add_tokens = add_tokens,
    .free = ld_finder_free,
};

struct ld_recogniser *ld_without_new(const struct ld_bytes *strings, size_t count,
                                     struct ld_meter *meter) {
    return ld_finder_new(&type, sizeof(struct ld_finder), strings, count, meter);
}
