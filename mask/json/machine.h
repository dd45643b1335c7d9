/* The states of the JSON recogniser, and the records that they name.
 *
 * A state is a phase, an id and 32 extra bits. There is no stack: whatever is being read names the
 * state that follows it, so a state is a chain from the innermost value out to the root. Records
 * never change and equal ones are stored once, so two outputs with the same future tend to reach
 * the same state. Where a schema leaves several shapes possible, a union runs them side by side. */
#pragma once

#include "base/array.h"
#include "base/table.h"
#include "mask/recogniser.h"
#include "mask/schema/shape.h"
#include "mask/source.h"

#define LD_JSON_MAX_OUTPUT_DEPTH 10000

enum ld_json_phase {
    LD_PHASE_DEAD,
    LD_PHASE_END, /* after the root */

    /* Gaps between tokens. The id is a record that starts with its uint32_t depth, and the extra
     * bits count the whitespace so far. */
    LD_PHASE_VALUE,       /* a slot; before its value */
    LD_PHASE_COLON,       /* a slot; after its key */
    LD_PHASE_FIRST_KEY,   /* a frame; after '{' */
    LD_PHASE_NEXT_KEY,    /* a frame; after ',' */
    LD_PHASE_MEMBER_DONE, /* a frame; before ',' or '}' */
    LD_PHASE_ITEM_DONE,   /* a frame; before ',' or ']' */

    /* Scalars. The id says nothing of their surroundings, and the extra bits are the continuation.
     */
    LD_PHASE_LITERAL,
    LD_PHASE_NUMBER,
    LD_PHASE_STRING,
    LD_PHASE_COUNTED_STRING,

    LD_PHASE_NAME,    /* a cursor in a key, or in an item that must be unique */
    LD_PHASE_NUMERAL, /* a cursor in a number that must be unique */
    LD_PHASE_PARTIAL, /* inside one character of a string or name */
    LD_PHASE_UNION,
    LD_PHASE_COUNT,
};

enum {
    LD_PHASE_BITS = 4
};

/* A state whose extra bits are zero, as that after any value is. */
typedef uint32_t ld_continuation;

/* Id 0 names nothing, so a record that could not be made gives LD_DEAD. */
static inline ld_continuation ld_json_state(enum ld_json_phase phase, uint32_t id) {
    return id == 0 ? LD_DEAD : id << LD_PHASE_BITS | phase;
}

static inline ld_state ld_json_with_extra(ld_state state, uint32_t extra) {
    return state == LD_DEAD ? LD_DEAD : (uint32_t)state | (ld_state)extra << 32;
}

static inline enum ld_json_phase ld_json_phase(ld_state state) {
    return (enum ld_json_phase)(state % (1 << LD_PHASE_BITS));
}

static inline uint32_t ld_json_id(ld_state state) {
    return (uint32_t)state >> LD_PHASE_BITS;
}

static inline uint32_t ld_json_extra(ld_state state) {
    return (uint32_t)(state >> 32);
}

#define LD_JSON_END ld_json_state(LD_PHASE_END, 1)

struct ld_json_machine {
    struct ld_recogniser recogniser;
    struct ld_json_style style;
    bool
        compares_items; /* it lets some unique items repeat, and leaves those to mask/json/unique */
    struct ld_pool *pool;
    struct ld_arena arena; /* the schema, and every record */

    LD_ARRAY(void *) records; /* by id */
    struct ld_table interned;
    void **plans; /* by the id of a shape: what its kind of value has worked out about it */

    /* The last state in which a character was begun, and its record: a walk begins many there. */
    ld_state last_whole;
    uint32_t last_whole_id;

    LD_ARRAY(ld_state) branches; /* a stack of the unions that are being gathered */
    LD_ARRAY(uint8_t) scratch;
};

static inline struct ld_meter *ld_json_meter(const struct ld_json_machine *machine) {
    return machine->recogniser.meter;
}

static inline void *ld_json_record(const struct ld_json_machine *machine, ld_state state) {
    return machine->records.items[ld_json_id(state)];
}

/* Zeroed and metered. NULL once the meter has failed. */
void *ld_json_allocate(struct ld_json_machine *machine, size_t size);

/* Empties the scratch and returns that many zeroed bytes of it, or NULL. */
void *ld_json_scratch(struct ld_json_machine *machine, size_t size);

/* Gives an id to memory from ld_json_allocate. It is 0 once the meter has failed. */
uint32_t ld_json_register(struct ld_json_machine *machine, void *record);

enum ld_record_type {
    LD_RECORD_SLOT,
    LD_RECORD_FRAME,
    LD_RECORD_MARKS,
    LD_RECORD_NUMBER,
    LD_RECORD_STRINGS,
    LD_RECORD_STATE,
    LD_RECORD_UNION,
    LD_RECORD_TRANSITION,
    LD_RECORD_VALUE,
    LD_RECORD_LEVEL,
    LD_RECORD_PLACE,
};

/* The id of the record of `size` bytes that starts with the identity, which has no padding. The
 * rest of a new record is zero, for its owner to fill with what follows from the identity. The id
 * is 0 once the meter has failed. */
uint32_t ld_json_intern(struct ld_json_machine *machine, enum ld_record_type type,
                        const void *identity, size_t identity_size, size_t size);

/* Where a state leads on a byte or character, for records too many to have a table each. It is
 * LD_JSON_UNKNOWN until the caller sets it, and NULL once the meter has failed. */
ld_state *ld_json_transition(struct ld_json_machine *machine, ld_state from, uint32_t input);

/* In a field that remembers a state, zero is "not worked out yet" and this is "dead". */
#define LD_JSON_UNKNOWN 0
#define LD_JSON_NOWHERE (1u << LD_PHASE_BITS)

/* What to store in such a field. Nothing is remembered of a job that failed. */
static inline ld_state ld_json_remember(const struct ld_json_machine *machine, ld_state state) {
    if (!ld_meter_ok(ld_json_meter(machine))) {
        return LD_JSON_UNKNOWN;
    }
    return state == LD_DEAD ? LD_JSON_NOWHERE : state;
}

static inline ld_state ld_json_recall(ld_state stored) {
    return stored == LD_JSON_NOWHERE ? LD_DEAD : stored;
}

/* ---- Any state, LD_DEAD too ---- */

ld_state ld_json_step(struct ld_json_machine *machine, ld_state state, uint8_t byte);
void ld_json_next_bytes(struct ld_json_machine *machine, ld_state state, struct ld_byte_set *bytes);

static inline bool ld_json_is_whitespace(uint8_t byte) {
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

/* How much more whitespace a gap takes. */
uint32_t ld_json_whitespace_left(const struct ld_json_machine *machine, ld_state gap);

static inline void ld_byte_set_add(struct ld_byte_set *bytes, uint8_t byte) {
    bytes->bits[byte / 32] |= UINT32_C(1) << byte % 32;
}

static inline void ld_byte_set_add_range(struct ld_byte_set *bytes, uint8_t first, uint8_t last) {
    for (unsigned word = first / 32; word <= last / 32U; word++) {
        uint32_t from_first = word == first / 32 ? UINT32_MAX << first % 32 : UINT32_MAX;
        uint32_t to_last = word == last / 32 ? UINT32_MAX >> (31 - last % 32) : UINT32_MAX;
        bytes->bits[word] |= from_first & to_last;
    }
}
