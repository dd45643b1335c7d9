/* Walks of the token trie for texts that may not repeat: keys, and the items of a unique array. */
#pragma once

#include "mask/json/tokens/groups.h"

/* Adds the tokens of the source that a name's state accepts. */
void ld_names_walk(struct ld_json_machine *machine, const struct ld_group_source *source,
                   ld_state name, struct ld_mask_builder *builder);

/* Adds the tokens of LD_GROUP_NUMERIC that stay inside a numeral, which may be LD_DEAD, after up to
 * `room` whitespace characters. */
void ld_names_walk_numeral(struct ld_json_machine *machine, ld_state numeral, uint32_t room,
                           struct ld_mask_builder *builder);

/* The tokens that a string accepts and a name does not. */
struct ld_refused_tokens {
    ld_ids tokens; /* for the caller to free */
    bool some_stay_inside;
};

/* `string` is the name without its properties and seen texts. Adds the tokens of the source that
 * only the name accepts, but for those that close it at once. `closing` is the part of the source
 * that has a quote. */
struct ld_refused_tokens ld_names_correct(struct ld_json_machine *machine,
                                          const struct ld_group_source *source,
                                          const struct ld_trie *closing, ld_state name,
                                          ld_state string, struct ld_mask_builder *builder);
