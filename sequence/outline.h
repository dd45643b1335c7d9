/* Where an output's named parts open and close. Boundaries come and go with their tokens, and one
 * is reported once the text has been shown up to it. */
#pragma once

#include "mask/part_marks.h"
#include "sequence/text.h"

/* One part opens or closes. */
struct ld_boundary {
    uint32_t length;     /* of the output, with the token that settled it */
    uint32_t offset;     /* in the text */
    uint32_t path_start; /* in `paths`: the names of the parts that are open after it */
    uint32_t path_size;
    uint32_t paths_size; /* that all boundaries up to this one use */
};

/* All zeros is empty. */
struct ld_outline {
    LD_ARRAY(struct ld_boundary) boundaries;
    ld_buffer paths;
};

/* A stretch of an answer's text. */
struct ld_answer_span {
    uint32_t text_size;
    uint32_t path; /* in `paths`, where it ends with a NUL */
};

/* The first span goes on in the part that was open, and each other one starts at a boundary. */
struct ld_answer_spans {
    LD_ARRAY(struct ld_answer_span) list; /* empty if the constraint has no parts */
    ld_buffer paths;
    uint32_t boundary_count; /* that have been reported, with these */
};

/* The state of an output with `length` tokens. */
struct ld_outline_mark {
    uint32_t length;
    struct ld_text_mark text;
};

/* Those that return a bool are false when memory runs out. */

bool ld_outline_copy(struct ld_outline *copy, const struct ld_outline *outline);
void ld_outline_free(struct ld_outline *outline);
size_t ld_outline_memory(const struct ld_outline *outline);

/* Adds the marks that the reading has settled, at the end of a text of `text_size` bytes. */
bool ld_outline_settle(struct ld_outline *outline, const struct ld_reading *reading,
                       uint32_t length, uint32_t text_size);
/* Adds the marks that it leaves for the output's end. */
bool ld_outline_finish(struct ld_outline *outline, const struct ld_reading *reading,
                       uint32_t length, uint32_t text_size);
void ld_outline_truncate(struct ld_outline *outline, uint32_t length);

/* How many boundaries have been reported by then. */
uint32_t ld_outline_count_shown(const struct ld_outline *outline, struct ld_outline_mark mark);
/* As ld_text_show, and also cuts that text into spans. */
bool ld_outline_show(const struct ld_outline *outline, const ld_buffer *text,
                     struct ld_outline_mark from, struct ld_outline_mark to, ld_buffer *out,
                     struct ld_answer_spans *spans);

bool ld_answer_spans_copy(struct ld_answer_spans *copy, const struct ld_answer_spans *spans);
void ld_answer_spans_free(struct ld_answer_spans *spans);
