/* The guide (mask/guide.h) to a JSON machine's states. */
#pragma once

#include "mask/guide.h"
#include "mask/json/frame.h"

extern const struct ld_guide ld_json_guide;
/* That of the recogniser which compares items. */
extern const struct ld_guide ld_unique_guide;

/* In a style of arguments, an ending may write one of these as text before it tries a letter. */
static inline bool ld_is_markup(uint32_t character) {
    return character == '"' || character == '&' || character == '<' || character == '>';
}

/* distance.c. The first takes LD_DEAD too. */
struct ld_estimate ld_json_estimate(struct ld_json_machine *machine, ld_state state,
                                    struct ld_memo *memo);
bool ld_json_direct_bytes(struct ld_json_machine *machine, ld_state state,
                          struct ld_byte_set *bytes);

/* unique/guide.c, for a state that compares items. */
ld_state ld_unique_abstract(struct ld_json_machine *machine, ld_state state,
                            struct ld_abstraction_limits limits, struct ld_memo *memo);
uint32_t ld_unique_farthest(struct ld_json_machine *machine, ld_state state, struct ld_reach reach,
                            struct ld_memo *memo);

/* ending_bound.c. The first moves the state out to its innermost array or object, and returns that.
 * It stops at a union or at the end of the text, and returns NULL. */
const struct ld_frame *ld_json_frame_of(const struct ld_json_machine *machine, ld_state *state);
uint32_t ld_json_farthest(struct ld_json_machine *machine, ld_state state, struct ld_reach reach,
                          struct ld_memo *memo);

/* abstraction.c */
ld_state ld_json_abstract(struct ld_json_machine *machine, ld_state state,
                          struct ld_abstraction_limits limits, struct ld_memo *memo);
bool ld_json_is_blind_past_ascii(struct ld_json_machine *machine, ld_state state);
bool ld_json_has_captured(struct ld_json_machine *machine, ld_state state);
