/* The mask is that of the JSON machine, less the tokens that lead only to a repeat. Such a token
 * keeps a tie that there is already, or has a comma that starts one, and few tokens do either.
 *
 * In both walks `plain` is where the bytes have brought the JSON machine alone. Like every walk,
 * they recurse once for each byte of a token. */
#include "mask/json/unique/tokens.h"

#include "base/bitset.h"
#include "mask/json/number.h"
#include "mask/json/number_prefix.h"
#include "mask/json/tokens/groups.h"
#include "mask/json/unique/states.h"
#include "mask/json/unique/ties.h"

/* What a token needs, in this order, to reach a comma between compared items. */
enum route {
    FROM_OUTSIDE,
    FROM_KEY,
    FROM_STRING,
    FROM_ELSEWHERE,
    ROUTE_COUNT,
};

static const char *const thresholds[ROUTE_COUNT] = {"[,", "\":,", "\",", ","};

static void list_route(struct ld_mask_builder *builder, const void *context, ld_spellings *list) {
    const struct ld_index *index = ld_mask_index(builder);
    ld_ids tokens = {0};
    ld_mask_list_subtree(builder, ld_mask_containing(builder, ','), LD_TRIE_ROOT, &tokens);
    for (size_t i = 0; i < tokens.count; i++) {
        struct ld_spelling token = ld_index_spelling(index, tokens.items[i]);
        const char *wanted = context;
        for (uint32_t j = 0; j < token.size && *wanted != '\0'; j++) {
            wanted += token.data[j] == (uint8_t)*wanted;
        }
        if (*wanted == '\0') {
            ld_meter_allocated(ld_mask_meter(builder), LD_ARRAY_PUSH(list, token));
        }
    }
    free(tokens.items);
}

static const struct ld_trie *route_trie(struct ld_mask_builder *builder, enum route route) {
    return ld_mask_shared_trie(builder, (struct ld_key){{LD_JSON_KEY_COMMAS, route}}, list_route,
                               thresholds[route]);
}

void ld_unique_prepare_tokens(struct ld_mask_builder *builder) {
    for (enum route route = FROM_OUTSIDE; route < ROUTE_COUNT; route++) {
        route_trie(builder, route);
    }
}

struct repeat_walk {
    struct ld_json_machine *machine;
    struct ld_mask_builder *builder;
    const struct ld_trie *trie;
    ld_ids refused;
};

/* The bytes of a token so far. Their states are made only if they are needed. */
struct lazy_state {
    struct lazy_state *before; /* NULL once the state is known */
    uint8_t byte;
    ld_state state;
};

static ld_state force(struct ld_json_machine *machine, struct lazy_state *lazy) {
    if (lazy->before != NULL) {
        ld_state before = force(machine, lazy->before);
        lazy->state = before == LD_DEAD ? LD_DEAD : ld_unique_step(machine, before, lazy->byte);
        lazy->before = NULL;
    }
    return lazy->state;
}

static void follow_ties(struct repeat_walk *walk, uint32_t node, ld_state state, ld_state plain);

/* Among many numbers nearly every short start is tied, and none is a dead end. */
static void follow_number(struct repeat_walk *walk, uint32_t node, struct lazy_state *state,
                          ld_state plain) {
    struct ld_json_machine *machine = walk->machine;
    const struct ld_trie *trie = walk->trie;
    if (!ld_number_is_ample(machine, plain)) {
        follow_ties(walk, node, force(machine, state), plain);
        return;
    }
    for (uint32_t child = trie->nodes[node].first_child;
         child < trie->nodes[node + 1].first_child && ld_meter_work(ld_json_meter(machine), 1);
         child++) {
        struct lazy_state lazy = {state, .byte = trie->bytes[child]};
        ld_state next = ld_json_step(machine, plain, lazy.byte);
        if (next != LD_DEAD) {
            follow_number(walk, child, &lazy, next);
        }
    }
}

static void follow_ties(struct repeat_walk *walk, uint32_t node, ld_state state, ld_state plain) {
    struct ld_json_machine *machine = walk->machine;
    const struct ld_trie *trie = walk->trie;
    if (state == LD_DEAD) {
        ld_mask_list_subtree(walk->builder, trie, node, &walk->refused);
        return;
    }
    const struct ld_unique_state *unique = ld_unique_at(machine, state);
    bool agrees = unique->place.json == plain;
    uint32_t end = trie->nodes[node + 1].first_child;
    if ((agrees && unique->prospect == LD_PROSPECT_UNTIED) ||
        trie->nodes[node].first_child == end) {
        return;
    }
    struct ld_byte_set bytes = {0};
    if (agrees && unique->place.position == LD_IN_STRING && unique->place.escape == 0) {
        ld_place_is_tied(machine, &unique->place, &bytes);
        ld_byte_set_add(&bytes, '\\');
        ld_byte_set_add(&bytes, '"');
    } else {
        ld_json_next_bytes(machine, plain, &bytes);
    }
    for (uint32_t child = trie->nodes[node].first_child; child < end; child++) {
        uint8_t byte = trie->bytes[child];
        bool may_come = ld_bitset_has(bytes.bits, byte) && ld_meter_work(ld_json_meter(machine), 1);
        ld_state next = may_come ? ld_json_step(machine, plain, byte) : LD_DEAD;
        if (agrees && ld_number_is_ample(machine, next)) {
            follow_number(walk, child,
                          &(struct lazy_state){&(struct lazy_state){.state = state}, .byte = byte},
                          next);
        } else if (next != LD_DEAD) {
            follow_ties(walk, child, ld_unique_step(machine, state, byte), next);
        }
    }
}

static void find_commas(struct repeat_walk *walk, uint32_t node, struct lazy_state *state,
                        ld_state plain) {
    struct ld_json_machine *machine = walk->machine;
    const struct ld_trie *trie = walk->trie;
    for (uint32_t child = trie->nodes[node].first_child;
         child < trie->nodes[node + 1].first_child && ld_meter_work(ld_json_meter(machine), 1);
         child++) {
        struct lazy_state lazy = {state, .byte = trie->bytes[child]};
        ld_state next = ld_json_step(machine, plain, lazy.byte);
        if (lazy.byte == ',' && ld_is_before_compared_item(machine, next)) {
            follow_ties(walk, child, force(machine, &lazy), next);
        }
        if (next != LD_DEAD) {
            find_commas(walk, child, &lazy, next);
        }
    }
}

static enum route route_from(const struct ld_json_machine *machine,
                             const struct ld_json_place *place) {
    return place->level == 0                    ? FROM_OUTSIDE
           : place->position != LD_IN_STRING    ? FROM_ELSEWHERE
           : ld_place_is_in_key(machine, place) ? FROM_KEY
                                                : FROM_STRING;
}

void ld_unique_add_tokens(struct ld_json_machine *machine, ld_state state,
                          struct ld_mask_builder *builder) {
    const struct ld_json_place *place = &ld_unique_at(machine, state)->place;
    struct ld_mask_mark mark = ld_mask_mark(builder);
    ld_mask_add_state(&machine->recogniser, place->json, builder);
    struct repeat_walk walk = {machine, builder, .trie = ld_mask_all(builder)};
    follow_ties(&walk, LD_TRIE_ROOT, state, place->json);
    walk.trie = route_trie(builder, route_from(machine, place));
    find_commas(&walk, LD_TRIE_ROOT, &(struct lazy_state){.state = state}, place->json);
    ld_mask_take_back(builder, mark, &walk.refused);
    free(walk.refused.items);
}
