/* Objects: which keys may come next, and when the object may close. */
#pragma once

#include "mask/json/frame.h"

/* The state after '{', given the frame's depth, continuation and shape. */
ld_state ld_object_open(struct ld_json_machine *machine, struct ld_frame frame);

/* In LD_PHASE_FIRST_KEY, LD_PHASE_NEXT_KEY and LD_PHASE_MEMBER_DONE. */
ld_state ld_object_step(struct ld_json_machine *machine, ld_state state, uint8_t byte);
void ld_object_next_bytes(struct ld_json_machine *machine, ld_state state,
                          struct ld_byte_set *bytes);

struct ld_name_rules;

/* Whether the property or alias may be the key that is read under the rules. */
bool ld_object_offers(const struct ld_json_machine *machine, const struct ld_name_rules *rules,
                      const struct ld_property *written);

/* The states after a key's closing quote. `seen` is the frame's set with that key in it. */
ld_continuation ld_object_after_property(struct ld_json_machine *machine,
                                         const struct ld_frame *frame,
                                         const struct ld_property *written);
ld_continuation ld_object_after_other(struct ld_json_machine *machine,
                                      const struct ld_name_rules *rules,
                                      const struct ld_seen_texts *seen);
