/* An item of a unique array of integers that is not spelt as its numeral is: 1e+21, or -0.0. The
 * automata of its shapes say how it may be spelt, and its numeral whether it is new. */
#pragma once

#include "mask/guide.h"
#include "mask/json/name.h"

/* They keep an array's numerals apart from its strings, which are of class 0. */
enum {
    LD_CLASS_NUMERAL = 1,
    LD_CLASS_LONG_NUMERAL, /* with more digits than may be written out */
};

/* Its record starts with a cursor that has no text, and only says in which array it is. */
static inline bool ld_is_float_spelling(const struct ld_json_machine *machine, ld_state name) {
    return ((const struct ld_name_cursor *)ld_json_record(machine, name))->text.length == 0;
}

/* These two give a state of LD_PHASE_NUMERAL, or LD_DEAD if no new item starts so. */
ld_state ld_float_spelling_start(struct ld_json_machine *machine, const struct ld_name_rules *rules,
                                 struct ld_bytes text);
ld_state ld_float_spelling_step(struct ld_json_machine *machine, ld_state state, uint8_t byte);

/* The continuation if the number may end here, and otherwise LD_DEAD. */
ld_continuation ld_float_spelling_end(struct ld_json_machine *machine, ld_state state);

/* A short way to its end. */
struct ld_estimate ld_float_spelling_estimate(const struct ld_json_machine *machine,
                                              ld_state state);
