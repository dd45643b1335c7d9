/* Strings that may not repeat, so that their text must be remembered: the keys of an object, and
 * the items of a unique array. A name is a property that is on offer, or else a match of a term
 * that is no property and has not been seen. */
#pragma once

#include "mask/json/frame.h"
#include "mask/json/seen.h"
#include "mask/json/spelling.h"

extern const struct ld_content ld_name_content;

struct ld_name_rules {
    const struct ld_frame *frame;
    const struct ld_property *const *properties; /* all of an object's, sorted by name */
    uint32_t property_count;
    uint32_t reach; /* none from this index on is on offer */
    uint32_t turn;  /* nor, past this index, one that keeps its order */
    uint32_t class_index;
    ld_term term;
    bool listed;
    bool is_free_text; /* any letters and digits will do, with room for millions of short names */
    bool is_uncounted; /* a match of the term leaves the frame as it was; see spare.h */
};

/* The record of LD_PHASE_NAME. Cursors form a tree, with one for each text. */
struct ld_name_cursor {
    /* It starts with the class index, so that each class has its own part of the frame's set. */
    struct ld_letter text;
    const struct ld_name_rules *rules;
    struct ld_seen_place seen;
    ld_term term; /* empty unless it has a match that would be new */

    /* The sorted properties that start with the text, which takes `size` bytes. Once the term is
     * empty, the first and the last of them are on offer. */
    uint32_t first;
    uint32_t end;
    uint32_t size;

    /* Remembered states. Most cursors have one child; others are among the transitions. */
    ld_continuation closed;
    ld_continuation child;
    uint32_t child_character;
};

/* Whether the term takes each character in any place or in none, and takes all letters and digits.
 */
bool ld_name_term_is_free(struct ld_pool *pool, ld_term term);

/* The state inside the opening quote, or LD_DEAD if no name is left. Copies the rules. */
ld_state ld_name_start(struct ld_json_machine *machine, const struct ld_name_rules *rules);

/* The state at the same text, where another term says what may follow. */
ld_state ld_name_with_term(struct ld_json_machine *machine, const struct ld_name_cursor *cursor,
                           ld_term term);

/* The state at the same text, under such rules. */
ld_state ld_name_uncounted(struct ld_json_machine *machine, const struct ld_name_cursor *cursor);

/* Works out the cursor after a character, without storing it. False if no name goes on so. */
bool ld_name_advance(struct ld_json_machine *machine, const struct ld_name_cursor *cursor,
                     uint32_t character, struct ld_name_cursor *next);
/* Adds the first byte of each character with which one does, and perhaps others. */
void ld_name_first_bytes(struct ld_json_machine *machine, const struct ld_name_cursor *cursor,
                         struct ld_byte_set *bytes);
/* False only if the text is no whole name. */
bool ld_name_may_close(const struct ld_json_machine *machine, const struct ld_name_cursor *cursor);

/* Whether the text starts a property or a name that has been seen. If not, only the term counts. */
static inline bool ld_name_is_known(const struct ld_name_cursor *cursor) {
    return cursor->first < cursor->end || cursor->seen.node != NULL;
}

/* Adds the first byte of each character after which that is still so, and perhaps others. */
void ld_name_known_bytes(struct ld_json_machine *machine, const struct ld_name_cursor *cursor,
                         struct ld_byte_set *bytes);

/* The state after the closing quote of a match of the term, had it been left out of the frame's
 * set. It is LD_DEAD where the term is about to run out of matches, so that this would show before
 * the first character of the next name. */
ld_continuation ld_name_after_any(struct ld_json_machine *machine,
                                  const struct ld_name_rules *rules);
