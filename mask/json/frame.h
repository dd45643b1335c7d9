/* How far an array or object has come, between two of its items or members. */
#pragma once

#include "mask/json/machine.h"

struct ld_seen_texts;

struct ld_frame {
    uint32_t depth;
    ld_continuation continuation; /* after its closing bracket */
    const struct ld_shape *shape;
    const struct ld_seen_texts *seen; /* its keys that no property names, or its unique strings */
    uint32_t count;                   /* of items or members; it stops where no rule needs more */
    uint32_t unmet;                   /* a bit for each witness */
    uint32_t required;                /* how many required keys are still to come */
    /* With keys in the schema's order, the first property that may still come. Otherwise the marks
     * of the properties, or of the unique constants, that have come. */
    uint32_t passed;

    /* Remembered states. */
    ld_continuation after_comma;
    ld_continuation after_quote; /* at the start of a key or a unique string */
};

/* Of its items or members. */
static inline uint32_t ld_frame_min_count(const struct ld_frame *frame) {
    return frame->shape->type == LD_JSON_ARRAY ? frame->shape->arrays.min_count
                                               : frame->shape->objects.min_count;
}

/* LD_PHASE_ITEM_DONE or LD_PHASE_MEMBER_DONE in the frame. */
ld_continuation ld_frame_state(struct ld_json_machine *machine, const struct ld_frame *frame);

/* Marks are sets of numbers below `size`, named by an id. The empty set is 0. */
bool ld_marks_have(const struct ld_json_machine *machine, uint32_t marks, uint32_t member);
uint32_t ld_marks_with(struct ld_json_machine *machine, uint32_t marks, uint32_t member,
                       uint32_t size);
