/* The tokens that may come next in an output: what its constraint, banned strings, end tokens,
 * allow list and bad words leave between them. */
#pragma once

#include "sequence/output.h"
#include "sequence/workspace.h"

/* The workspace has room for the vocabulary. The result may point into it or into a shared mask,
 * and lasts until the workspace is used again or the output changes. */
bool ld_allowed_next(struct ld_output *output, struct ld_workspace *workspace,
                     struct ld_allowed *allowed, struct ld_error *error);
/* The same, if the output had reached min_tokens or had not. */
bool ld_allowed_if(struct ld_output *output, bool may_end, struct ld_workspace *workspace,
                   struct ld_allowed *allowed, struct ld_error *error);

struct ld_allowed ld_allowed_view(struct ld_mask mask);
bool ld_allowed_has(struct ld_allowed allowed, uint32_t token);
/* Writes a set of any form as a bitset of `size` members. */
void ld_allowed_write(struct ld_allowed allowed, uint32_t size, uint32_t *bits);
/* Appends its members, ascending. Returns false when memory runs out. */
bool ld_allowed_list(struct ld_allowed allowed, uint32_t size, ld_token_array *tokens);

/* Sets LD_NOTHING_ALLOWED, and names the rules that are in force. */
void ld_allowed_explain_empty(const struct ld_output *output, struct ld_error *error);
