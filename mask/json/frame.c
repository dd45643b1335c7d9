#include "mask/json/frame.h"

#include "base/bitset.h"

ld_continuation ld_frame_state(struct ld_json_machine *machine, const struct ld_frame *frame) {
    uint32_t id = ld_json_intern(machine, LD_RECORD_FRAME, frame,
                                 offsetof(struct ld_frame, after_comma), sizeof *frame);
    bool is_array = frame->shape->type == LD_JSON_ARRAY;
    return ld_json_state(is_array ? LD_PHASE_ITEM_DONE : LD_PHASE_MEMBER_DONE, id);
}

bool ld_marks_have(const struct ld_json_machine *machine, uint32_t marks, uint32_t member) {
    return marks != 0 && ld_bitset_has(machine->records.items[marks], member);
}

uint32_t ld_marks_with(struct ld_json_machine *machine, uint32_t marks, uint32_t member,
                       uint32_t size) {
    size_t bytes = ld_bitset_words(size) * sizeof(uint32_t);
    uint32_t *bits = ld_json_scratch(machine, bytes);
    if (bits == NULL) {
        return 0;
    }
    if (marks != 0) {
        memcpy(bits, machine->records.items[marks], bytes);
    }
    ld_bitset_add(bits, member);
    return ld_json_intern(machine, LD_RECORD_MARKS, bits, bytes, bytes);
}
