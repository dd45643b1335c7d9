/* A state of the JSON machine, with the values that have been read since the outermost array whose
 * items are compared. Outside such arrays there is only the state. */
#pragma once

#include "mask/json/unique/values.h"

/* An open array or object. */
struct ld_open_container {
    uint32_t outer; /* 0 for the outermost */
    uint32_t depth; /* from 1 */
    uint32_t so_far;
    uint32_t key;         /* of the member whose value is to come, or 0 */
    uint32_t is_compared; /* a bool without padding */
};

enum ld_position {
    LD_BEFORE_VALUE, /* or before a key */
    LD_AFTER_VALUE,
    LD_IN_STRING,
    LD_IN_WORD,
};

/* It has no padding. */
struct ld_json_place {
    ld_state json;
    unsigned level : 32 - LD_PHASE_BITS;   /* as wide as any id */
    unsigned position : LD_PHASE_BITS - 1; /* an enum ld_position */
    unsigned is_uncounted : 1; /* the outermost array's open item is; see json/spare.h */
    uint32_t text;             /* of the string or word */
    uint32_t escape;           /* the word of an unfinished one, or 0 */
    ld_continuation gap;       /* the state before the string or word, less its whitespace */
};

static inline const struct ld_open_container *ld_level_at(const struct ld_json_machine *machine,
                                                          uint32_t id) {
    return machine->records.items[id];
}

/* Moves on by a byte. The end of a repeated item drops the branches that forbid one. False when
 * none is left, or the meter has failed. */
bool ld_place_read(struct ld_json_machine *machine, struct ld_json_place *place, uint8_t byte);

/* Whether the byte would be more of the word that the place is in. */
bool ld_word_has_byte(uint8_t byte);
/* Ends that word, as any other byte would before it is read. */
bool ld_place_end_word(struct ld_json_machine *machine, struct ld_json_place *place);

/* Whether an item comes next that some branch compares with the others. */
bool ld_is_before_compared_item(const struct ld_json_machine *machine, ld_state json);

bool ld_place_is_in_key(const struct ld_json_machine *machine, const struct ld_json_place *place);
