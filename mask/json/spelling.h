/* Reads the bytes between quotes as characters, however they are spelt: in UTF-8, as short escapes,
 * or as \u escapes and surrogate pairs. Part of a character is accepted only if some character that
 * starts so would be. */
#pragma once

#include "mask/json/machine.h"

/* What the characters must make up. States here are never inside a character. */
struct ld_content {
    ld_state (*append)(struct ld_json_machine *machine, ld_state state, uint32_t character);
    /* Whether `append` takes some character from `first` to `last`. */
    bool (*takes_any)(struct ld_json_machine *machine, ld_state state, uint32_t first,
                      uint32_t last);
    /* Adds the first byte in UTF-8 of each character that `append` takes, and perhaps others. */
    void (*first_bytes)(struct ld_json_machine *machine, ld_state state, struct ld_byte_set *bytes);
    /* The state after the closing quote. */
    ld_state (*close)(struct ld_json_machine *machine, ld_state state);
    /* Whether it must be one of some strings that the schema spells out. Printable ASCII then has
     * no \u escape, or no byte of it would ever be forced. */
    bool (*is_listed)(struct ld_json_machine *machine, ld_state state);
};

/* For strings, names and LD_PHASE_PARTIAL. */
ld_state ld_spelling_step(struct ld_json_machine *machine, ld_state state, uint8_t byte);
void ld_spelling_next_bytes(struct ld_json_machine *machine, ld_state state,
                            struct ld_byte_set *bytes);

/* The state before the unfinished character, if there is one. */
ld_state ld_spelling_whole(const struct ld_json_machine *machine, ld_state state);
/* `whole`, followed by the unfinished character that `state` has, if any. */
ld_state ld_spelling_like(struct ld_json_machine *machine, ld_state whole, ld_state state);
/* Whether `whole` takes some character that the unfinished one of `state` may become. */
bool ld_spelling_can_finish(struct ld_json_machine *machine, ld_state whole, ld_state state);
/* The next byte of the unfinished character, if it is to become that one. */
uint8_t ld_spelling_toward(ld_state state, uint32_t character);
/* Whether the state is inside an escape, as opposed to inside UTF-8 or between characters. */
bool ld_spelling_in_escape(ld_state state);
