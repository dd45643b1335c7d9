/* A state is the count of whitespace, plus one; or else, past all counts, one of the next's. */
#include "mask/arguments/gap.h"

#include "mask/json/machine.h"
#include "mask/json/tokens/groups.h"

enum {
    COUNTS = LD_MOST_GAP + 1
};

static ld_state inner_of(const struct ld_gap *gap, ld_state state) {
    return state <= COUNTS ? gap->after : state - COUNTS;
}

static ld_state step(struct ld_recogniser *recogniser, ld_state state, uint8_t byte) {
    const struct ld_gap *gap = (struct ld_gap *)recogniser;
    if (state <= gap->room && ld_json_is_whitespace(byte)) {
        return state + 1;
    }
    ld_state next =
        ld_recogniser_read(gap->next, inner_of(gap, state), (struct ld_bytes){&byte, 1});
    return next == LD_DEAD ? LD_DEAD : next + COUNTS;
}

static void next_bytes(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_byte_set *bytes) {
    const struct ld_gap *gap = (struct ld_gap *)recogniser;
    if (inner_of(gap, state) != LD_DEAD) {
        *bytes = ld_recogniser_next_bytes(gap->next, inner_of(gap, state));
    }
    for (const char *space = LD_WHITESPACE; state <= gap->room && *space != '\0'; space++) {
        ld_byte_set_add(bytes, (uint8_t)*space);
    }
}

struct ld_gap ld_gap_before(uint32_t room, struct ld_recogniser *next, ld_state after) {
    static const struct ld_recogniser_type type = {.step = step, .next_bytes = next_bytes};
    return (struct ld_gap){{&type, next->meter, 1}, room, next, after};
}

static void add_blanks(struct ld_recogniser *recogniser, ld_state state,
                       struct ld_mask_builder *builder) {
    ld_mask_walk(builder, ld_group_trie(builder, LD_GROUP_BLANK), recogniser, state);
}

/* Lists, without their whitespace, the tokens below the node that have from two to `room` of it
 * and then more. It recurses once for each. */
static void list_indented_below(struct ld_mask_builder *builder, struct ld_start at, uint32_t room,
                                ld_spellings *list) {
    const struct ld_trie *trie = ld_mask_all(builder);
    struct ld_meter *meter = ld_mask_meter(builder);
    ld_ids tokens = {0};
    for (uint32_t child = trie->nodes[at.node].first_child;
         child < trie->nodes[at.node + 1].first_child && ld_meter_work(meter, 1); child++) {
        if (!ld_json_is_whitespace(trie->bytes[child])) {
            if (at.depth > 1) {
                ld_mask_list_subtree(builder, trie, child, &tokens);
            }
        } else if (at.depth < room) {
            list_indented_below(builder, (struct ld_start){child, at.depth + 1}, room, list);
        }
    }
    for (size_t i = 0; i < tokens.count; i++) {
        struct ld_spelling token = ld_index_spelling(ld_mask_index(builder), tokens.items[i]);
        token.data += at.depth;
        token.size -= at.depth;
        ld_meter_allocated(meter, LD_ARRAY_PUSH(list, token));
    }
    free(tokens.items);
}

static void list_indented(struct ld_mask_builder *builder, const void *room, ld_spellings *list) {
    list_indented_below(builder, (struct ld_start){.node = LD_TRIE_ROOT}, *(const uint32_t *)room,
                        list);
}

/* One whitespace character starts so many tokens that those are walked where they are. */
void ld_gap_add_tokens(struct ld_gap *gap, struct ld_mask_builder *builder) {
    const struct ld_trie *all = ld_mask_all(builder);
    ld_mask_walk(builder, all, gap->next, gap->after);
    if (gap->room == 0) {
        return;
    }
    struct ld_key key = {{(uintptr_t)gap->recogniser.type, gap->room}};
    ld_mask_add_shared(builder, key, &gap->recogniser, gap->recogniser.start, add_blanks);
    if (gap->after == LD_DEAD) {
        return;
    }
    for (const char *space = LD_WHITESPACE; *space != '\0'; space++) {
        uint32_t node = ld_trie_child(all, LD_TRIE_ROOT, (uint8_t)*space);
        if (node != LD_TRIE_ROOT) {
            ld_mask_walk_from(builder, all, node, gap->next, gap->after);
        }
    }
    ld_mask_walk(builder, ld_mask_shared_trie(builder, key, list_indented, &gap->room), gap->next,
                 gap->after);
}
