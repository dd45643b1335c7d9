/* Keeps apart the items of an array when they are more than strings and integers.
 *
 * The JSON machine reads such an array as if items could repeat, and this recogniser runs beside
 * it and remembers their values. An item without a tie can end in any way. For one with a tie, a
 * depth-first search looks for bytes that break it, and the text is a dead end if there are none.
 * With items [boolean], after [[true],[ the "t" is refused, since it leads only to a repeat. */
#pragma once

#include "mask/json/unique/place.h"

struct ld_unique_recogniser {
    struct ld_recogniser recogniser;
    struct ld_json_machine *machine;
};

enum ld_prospect {
    LD_PROSPECT_UNKNOWN,
    LD_PROSPECT_UNTIED,
    LD_PROSPECT_TIED, /* and not searched yet */
    LD_PROSPECT_BREAKABLE,
    LD_PROSPECT_DOOMED,
};

/* A state is the id of one of these. */
struct ld_unique_state {
    struct ld_json_place place;
    enum ld_prospect prospect;
};

static inline struct ld_unique_state *ld_unique_at(const struct ld_json_machine *machine,
                                                   ld_state state) {
    return machine->records.items[state];
}

/* Takes over the machine, and frees it on failure. */
struct ld_recogniser *ld_unique_recogniser_new(struct ld_json_machine *machine);

/* The state for one of the machine's that is outside all compared arrays. */
ld_state ld_unique_start(struct ld_json_machine *machine, ld_state json);
ld_state ld_unique_step(struct ld_json_machine *machine, ld_state state, uint8_t byte);
