/* The guide (mask/guide.h) to a JSON machine's states. */
#pragma once

#include "mask/guide.h"
#include "mask/json/frame.h"

extern const struct ld_guide ld_json_guide;
/* That of the recogniser which compares items. */
extern const struct ld_guide ld_unique_guide;

/* distance.c. It takes LD_DEAD too. */
struct ld_way ld_json_way(struct ld_json_machine *machine, ld_state state, struct ld_notes *notes);

/* unique/guide.c, for a state that compares items. */
ld_state ld_unique_stand_in(struct ld_json_machine *machine, ld_state state,
                            struct ld_leeway leeway, struct ld_notes *notes);

/* farthest.c */
uint32_t ld_json_farthest(struct ld_json_machine *machine, ld_state state, uint32_t brackets,
                          struct ld_notes *notes);

/* stand_in.c */
ld_state ld_json_stand_in(struct ld_json_machine *machine, ld_state state, struct ld_leeway leeway,
                          struct ld_notes *notes);
bool ld_json_is_blind_past_ascii(struct ld_json_machine *machine, ld_state state);
