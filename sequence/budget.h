/* must_finish, as an output meets it. A constraint's matcher keeps to the budget by itself
 * (mask/finish), and a catalog's cursor is held to it here. */
#pragma once

#include "sequence/output.h"

/* Sets the budget of a new output. It fails, and names one that is enough, if no match fits. */
bool ld_budget_start(struct ld_output *output, struct ld_error *error);

/* Whether the budget may rule out some of a catalog's items. */
bool ld_budget_cuts_catalog(const struct ld_rules *rules);

/* Whether it rules out any token that could otherwise come next. */
bool ld_budget_binds(struct ld_output *output, bool *binds, struct ld_error *error);

/* Fails with LD_TOKEN_REJECTED unless some item that fits lies under the token's cursor. */
bool ld_budget_check_cursor(const struct ld_rules *rules, struct ld_cursor cursor, uint32_t token,
                            struct ld_error *error);

/* Whether no item that fits goes on from the cursor. */
bool ld_budget_exhausts_cursor(const struct ld_rules *rules, struct ld_cursor cursor);
