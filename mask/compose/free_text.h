/* Any bytes that hold none of some markers, the excludes. With triggers, the text stops where it
 * first completes one, and only that is a match. */
#pragma once

#include "base/search.h"
#include "mask/compose/composer.h"
#include "mask/tokens/builder.h"

/* Takes an LD_NODE_TEXT, and triggers that have been read as markers; a text with triggers has no
 * limit on its characters. Returns NULL with the cause in the meter's error. */
struct ld_recogniser *ld_free_text_new(struct ld_composer *composer, const struct ld_node *node,
                                       const struct ld_bytes *triggers, size_t trigger_count);

/* The longest trigger that the text ends with. */
struct ld_found ld_free_text_fired(const struct ld_recogniser *recogniser, ld_state state);
/* The longest ending of the text that starts a trigger. */
struct ld_bytes ld_free_text_begun(const struct ld_recogniser *recogniser, ld_state state);
/* The size of that, sooner. */
uint32_t ld_free_text_progress(const struct ld_recogniser *recogniser, ld_state state);
/* Whether that trigger equals an earlier one. */
bool ld_free_text_repeats(const struct ld_recogniser *recogniser, size_t trigger);
/* Whether some trigger can be written without an exclude before it. */
bool ld_free_text_can_fire(struct ld_recogniser *recogniser);

/* Adds every text token but those that complete a trigger or an exclude, and returns the trie of
 * those. Near a limit on characters it adds nothing, and returns NULL. */
const struct ld_trie *ld_free_text_add_most(struct ld_recogniser *recogniser, ld_state state,
                                            struct ld_mask_builder *builder);
