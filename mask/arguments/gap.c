/* A state is the count of whitespace, plus one; or else, past all counts, one of the next's. */
#include "mask/arguments/gap.h"

#include "mask/json/machine.h"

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
