/* The space that a SentencePiece decoder drops from the start of a text.
 *
 * Such a tokenizer spells "51" as the token " 51", so that is what a model writes first. The first
 * token is therefore read without its space, and with it only where that fails. */
#pragma once

#include "mask/machine.h"

/* False also where every match starts with a space: its user has allowed for the tokenizer. */
bool ld_first_space_is_dropped(struct ld_machine *machine, enum ld_language_kind kind);

/* Where a first token leads without its space. The state is LD_DEAD if it has none. */
struct ld_history_entry ld_first_space_step(struct ld_machine *machine, uint32_t token);

/* The mask of the start, and the tokens that ld_first_space_step takes. Returns a reference, or
 * NULL when the meter has failed. */
struct ld_token_set *ld_first_space_mask(struct ld_machine *machine);
