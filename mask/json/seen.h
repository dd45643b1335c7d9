/* Sets of strings that never change: adding one gives a new set, which shares most of the old. No
 * call takes time in proportion to a string's length or to the number of strings. */
#pragma once

#include "mask/json/machine.h"

/* A string, as its last character. It must outlive every longer string and set that holds it. */
struct ld_letter {
    const struct ld_letter *previous;
    const struct ld_letter *jump; /* further back, to reach any letter in a few hops */
    uint32_t character;
    uint32_t length;
};

/* `text` is NULL for the empty string. */
struct ld_letter ld_letter_after(const struct ld_letter *text, uint32_t character);

/* NULL is the empty set. */
struct ld_seen_texts;

/* How far some text has got in a set. It starts as {set}. */
struct ld_seen_place {
    const struct ld_seen_texts *node; /* NULL once no string of the set starts with the text */
    uint32_t length;                  /* of the longest start of the text that one shares */
};

struct ld_seen_place ld_seen_step(struct ld_seen_place place, uint32_t character);

/* How many strings start with the text, and whether one is the text. */
uint32_t ld_seen_count(struct ld_seen_place place);
bool ld_seen_has(struct ld_seen_place place);

/* Whether one that starts with the text was added as maximal. */
bool ld_seen_has_maximal(struct ld_seen_place place);

/* Adds the first byte, in UTF-8, of each character with which a string goes on. */
void ld_seen_next_bytes(struct ld_seen_place place, struct ld_byte_set *bytes);

/* The set with a text that it lacks, and that has brought it to `place`. A maximal text is one
 * that nothing longer could start with. */
const struct ld_seen_texts *ld_seen_with(struct ld_json_machine *machine,
                                         const struct ld_seen_texts *set,
                                         const struct ld_letter *text, struct ld_seen_place place,
                                         bool is_maximal);
