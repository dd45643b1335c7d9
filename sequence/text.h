/* An output's bytes, where a stop string ends them, and how much of them is safe to show. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/search.h"
#include "mask/part_marks.h"

/* The state of the text after some token. All zeros is the start. Going back to an earlier mark is
 * all that a rewind takes. */
struct ld_text_mark {
    uint32_t size;  /* bytes of all pieces so far */
    uint32_t shown; /* how many of them are released */
    uint32_t search_state;
};

struct ld_text_step {
    struct ld_bytes piece;
    const struct ld_search *stop_strings; /* may be NULL */
    bool may_stop;
    const struct ld_reading *reading; /* of the constraint, after the piece; may be NULL */
};

/* Puts a piece after `*mark` and moves the mark past it. If that completes a stop string, sets
 * `*stopped` and releases exactly the bytes before the string. Stop strings sleep in a thought, and
 * text is held until its part is settled. */
bool ld_text_extend(ld_buffer *text, struct ld_text_mark *mark, struct ld_text_step step,
                    bool *stopped, struct ld_error *error);

/* Whether the piece of a special token is a stop string, and so stops the text before it. */
bool ld_text_stops_at(struct ld_text_step step);

/* Adds to `out` what was released between two marks, with U+FFFD for bytes that are no UTF-8.
 * Returns false when memory runs out. */
bool ld_text_show(const ld_buffer *text, struct ld_text_mark from, struct ld_text_mark to,
                  ld_buffer *out);

/* How many code points that would be. */
uint32_t ld_text_count(const ld_buffer *text, struct ld_text_mark from, struct ld_text_mark to);
