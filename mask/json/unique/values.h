/* JSON values and their starts, hash-consed: two are equal just when their ids are, however they
 * were spelt. Each is a shorter one and one more byte, item or member. Id 0 is none. */
#pragma once

#include "base/key.h"
#include "mask/json/machine.h"

/* So few that rounding to a double changes them only where it carries into them. */
#define LD_LEADING_DIGITS 12
#define LD_FIRST_PLACE UINT64_C(100000000000)

struct ld_seen_texts;

enum ld_value_kind {
    LD_VALUE_WORD, /* null, a boolean, or the text of a number or an escape */
    LD_VALUE_NUMBER,
    LD_VALUE_STRING,
    LD_VALUE_ARRAY,
    LD_VALUE_OBJECT,
};

struct ld_value {
    struct ld_key identity;

    enum ld_value_kind kind;
    uint32_t length;
    uint32_t size; /* in bytes, of its parts as JSON, with each number at a double's longest */
    uint32_t largest_part;
    uint32_t before; /* the value without its last part */
    uint32_t key;    /* of an object's last member */
    uint32_t last;   /* a byte, or the id of an item or a member's value */
    /* A number's first LD_LEADING_DIGITS, as a double has them. They are 0 for those tiny numbers
     * that many different digits round to. */
    uint64_t digits;
    const struct ld_seen_texts *index; /* of an array's items, once it has been needed */
};

static inline const struct ld_value *ld_value_at(const struct ld_json_machine *machine,
                                                 uint32_t id) {
    return machine->records.items[id];
}

/* These give 0 once the meter has failed, and take it too. */
uint32_t ld_value_empty(struct ld_json_machine *machine, enum ld_value_kind kind);
uint32_t ld_value_with(struct ld_json_machine *machine, uint32_t before, uint32_t key,
                       uint32_t last);
/* What a whole word stands for. Numbers are equal if a reader would take them for one double. */
uint32_t ld_value_of_word(struct ld_json_machine *machine, uint32_t word);

/* The bytes of a word, in the machine's scratch and with as much room after them; or none. */
struct ld_bytes ld_value_spell(struct ld_json_machine *machine, uint32_t word);

/* The first parts of a value that has at least that many. */
uint32_t ld_value_prefix(struct ld_json_machine *machine, uint32_t id, uint32_t length);
/* 0 when the object lacks the key. */
uint32_t ld_value_member(struct ld_json_machine *machine, uint32_t object, uint32_t key);
