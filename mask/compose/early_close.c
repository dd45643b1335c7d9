#include "mask/compose/early_close.h"

#include "base/bitset.h"
#include "mask/guide.h"

enum {
    /* A search gives up past these: bytes that do not get nearer, and states. */
    MOST_DETOURS = 4,
    MOST_EXPANDED = 4096,
    LONGEST_CHARACTER = sizeof "\\ud83d\\ude00" - 1,
};

struct closing_search {
    struct ld_recogniser *leaf;
    struct ld_memo *memo;
    struct ld_memo known; /* by state and detours left: whether it gets nearer */
    uint32_t distance;    /* of the state that the search starts from */
    uint32_t expanded;
};

static uint32_t distance_of(const struct closing_search *search, ld_state state) {
    return state == LD_DEAD ? LD_FAR
                            : ld_guide_estimate(search->leaf, state, search->memo).distance;
}

static ld_state after_byte(const struct closing_search *search, ld_state state,
                           const struct ld_byte_set *next, uint32_t byte) {
    return ld_bitset_has(next->bits, byte) && ld_meter_work(search->leaf->meter, 1)
               ? search->leaf->type->step(search->leaf, state, (uint8_t)byte)
               : LD_DEAD;
}

/* Takes bytes that get nearer, for as long as there is one and it is needed. */
static ld_state descend(struct closing_search *search, ld_state state) {
    uint32_t distance = distance_of(search, state);
    for (ld_state from = LD_DEAD;
         from != state && distance >= search->distance && ++search->expanded <= MOST_EXPANDED;) {
        from = state;
        struct ld_byte_set next = ld_recogniser_next_bytes(search->leaf, from);
        for (uint32_t byte = 0; byte <= UINT8_MAX && state == from; byte++) {
            ld_state to = after_byte(search, from, &next, byte);
            state = distance_of(search, to) < distance ? to : from;
        }
        distance = distance_of(search, state);
    }
    return state;
}

/* Whether the state is nearer than the start, or leads to one that is. `detours` counts the byte
 * that led here. */
static bool gets_nearer(struct closing_search *search, ld_state state, uint32_t detours) {
    static const char owners[MOST_DETOURS + 1];
    uint64_t is_nearer = distance_of(search, state) < search->distance;
    if (is_nearer || state == LD_DEAD || detours == 0 || search->expanded > MOST_EXPANDED ||
        ld_memo_find(&search->known, &owners[detours], state, &is_nearer)) {
        return is_nearer;
    }
    ld_state lowest = descend(search, state);
    is_nearer = distance_of(search, lowest) < search->distance;
    struct ld_byte_set next = ld_recogniser_next_bytes(search->leaf, lowest);
    for (uint32_t byte = 0; byte <= UINT8_MAX && detours > 1 && !is_nearer; byte++) {
        is_nearer = gets_nearer(search, after_byte(search, lowest, &next, byte), detours - 1);
    }
    return ld_memo_put(&search->known, &owners[detours], state, is_nearer);
}

/* Whether the leaf takes a special token that brings it nearer, or names text tokens. */
static bool has_whole_way(const struct ld_network *network, struct closing_search *search,
                          ld_state state) {
    struct ld_recogniser *leaf = search->leaf;
    if (network->index == NULL || leaf->type->step_special == NULL) {
        return false;
    }
    struct ld_token_list specials =
        ld_recogniser_next_specials(leaf, state, ld_index_specials(network->index));
    for (size_t i = 0; i < specials.count; i++) {
        if (gets_nearer(search, leaf->type->step_special(leaf, state, specials.ids[i]), 0)) {
            return true;
        }
    }
    return leaf->type->add_whole_tokens != NULL && leaf->type->add_whole_tokens(leaf, state, NULL);
}

/* The guide's next byte, if it starts a long character that gets nearer; or LD_NO_MOVE. */
static uint32_t guided_move(const struct closing_search *search, ld_state state) {
    uint32_t first = ld_guide_estimate(search->leaf, state, search->memo).move;
    for (int i = 0;
         i < LONGEST_CHARACTER && ld_move_starts_long_character(first) && state != LD_DEAD; i++) {
        uint32_t move = ld_guide_estimate(search->leaf, state, search->memo).move;
        if (move == LD_NO_MOVE || move >= LD_TOKEN_MOVE(0)) {
            break;
        }
        state = search->leaf->type->step(search->leaf, state, (uint8_t)(move - LD_BYTE_MOVE(0)));
        if (distance_of(search, state) < search->distance) {
            return first;
        }
    }
    return LD_NO_MOVE;
}

struct allowance {
    struct ld_byte_set bytes;
    bool is_free; /* nothing was found to get nearer, so nothing is barred */
};

static struct allowance find_allowance(struct ld_network *network, struct ld_recogniser *leaf,
                                       ld_state state) {
    struct closing_search search = {leaf, &network->memo, .known.meter = leaf->meter,
                                    .distance =
                                        ld_guide_estimate(leaf, state, &network->memo).distance};
    struct ld_byte_set next = ld_recogniser_next_bytes(leaf, state);
    struct allowance allowance = {.is_free = true};
    for (uint32_t detours = 0; detours <= MOST_DETOURS && allowance.is_free; detours++) {
        for (uint32_t byte = 0; byte <= UINT8_MAX; byte++) {
            if (gets_nearer(&search, after_byte(&search, state, &next, byte), detours)) {
                ld_bitset_add(allowance.bytes.bits, byte);
                allowance.is_free = false;
            }
        }
        allowance.is_free &= detours > 0 || !has_whole_way(network, &search, state);
        uint32_t move =
            allowance.is_free && detours == 0 ? guided_move(&search, state) : LD_NO_MOVE;
        if (move != LD_NO_MOVE) {
            ld_bitset_add(allowance.bytes.bits, move - LD_BYTE_MOVE(0));
            allowance.is_free = false;
        }
    }
    ld_memo_free(&search.known);
    return allowance;
}

bool ld_early_close_allows(struct ld_network *network, struct ld_recogniser *leaf, ld_state state,
                           struct ld_symbol symbol, ld_state next) {
    struct ld_memo *memo = &network->memo;
    /* A guide keeps its own entries under the recogniser's address. */
    struct allowance *allowance = ld_memo_find_memory(memo, &leaf->start, state);
    if (allowance == NULL) {
        struct allowance found = find_allowance(network, leaf, state);
        allowance = ld_memo_allocate(memo, 1, sizeof *allowance);
        if (allowance == NULL) {
            return false;
        }
        *allowance = found;
        ld_memo_put(memo, &leaf->start, state, (uintptr_t)allowance);
    }
    if (allowance->is_free || !symbol.is_whole) {
        return allowance->is_free || ld_bitset_has(allowance->bytes.bits, symbol.value);
    }
    return network->index->roles[symbol.value] == LD_ROLE_TEXT ||
           ld_guide_estimate(leaf, next, memo).distance <
               ld_guide_estimate(leaf, state, memo).distance;
}
