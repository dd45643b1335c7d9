#include "mask/json/spare.h"

#include "mask/json/branches.h"
#include "mask/json/float_spelling.h"
#include "mask/json/guide.h"
#include "mask/json/name.h"

enum {
    LEAST_COUNT = 4 /* under a lower minimum, the searches are short */
};

/* With so many more items than the frame has counted. */
static bool wants_spare(const struct ld_frame *frame, uint32_t more) {
    uint32_t least = ld_frame_min_count(frame);
    return least >= LEAST_COUNT && (uint64_t)frame->count + frame->required + more < least;
}

ld_state ld_spare_after_name(struct ld_json_machine *machine, ld_state state,
                             struct ld_memo *memo) {
    const struct ld_name_cursor *cursor = ld_json_record(machine, state);
    if (!wants_spare(cursor->rules->frame, 1) || cursor->rules->is_uncounted ||
        ld_is_float_spelling(machine, state) || cursor->term == LD_TERM_EMPTY) {
        return state;
    }
    uint64_t id;
    if (!ld_memo_find(memo, cursor, 0, &id)) {
        id = ld_memo_put(memo, cursor, 0, ld_json_id(ld_name_uncounted(machine, cursor)));
    }
    return ld_json_state(ld_json_phase(state), (uint32_t)id);
}

/* The frame that is so many levels out, or NULL if the branches of a union differ in it. */
static const struct ld_frame *sole_frame(const struct ld_json_machine *machine, ld_state state,
                                         uint32_t depth, struct ld_memo *memo) {
    static const char frames_by_union; /* its address stands for a kind of memo entry */
    const struct ld_frame *frame = ld_json_frame_of(machine, &state);
    for (; frame != NULL && depth > 1 && ld_meter_work(memo->meter, 1); depth--) {
        state = frame->continuation;
        frame = ld_json_frame_of(machine, &state);
    }
    uint64_t key = (uint64_t)ld_json_id(state) << 32 | depth;
    if (ld_json_phase(state) != LD_PHASE_UNION) {
        return frame;
    }
    if (!ld_memo_find(memo, &frames_by_union, key, &(uint64_t){0})) {
        struct ld_states members = ld_branches_of(machine, &state);
        frame = sole_frame(machine, members.states[0], depth, memo);
        for (size_t i = 1; i < members.count && frame != NULL; i++) {
            frame = sole_frame(machine, members.states[i], depth, memo) == frame ? frame : NULL;
        }
        ld_memo_put(memo, &frames_by_union, key, (uintptr_t)frame);
    }
    return ld_memo_find_memory(memo, &frames_by_union, key);
}

/* That frame has counted the open item already. */
bool ld_spare_suits_array(const struct ld_json_machine *machine, ld_state state, uint32_t depth,
                          struct ld_memo *memo) {
    const struct ld_frame *frame = sole_frame(machine, state, depth, memo);
    return frame != NULL && ld_meter_ok(memo->meter) &&
           frame->count > frame->shape->arrays.prefix_count && wants_spare(frame, 0);
}

ld_state ld_spare_after_item(struct ld_json_machine *machine, ld_state state) {
    struct ld_frame frame = *(const struct ld_frame *)ld_json_record(machine, state);
    frame.count--;
    return ld_frame_state(machine, &frame);
}
