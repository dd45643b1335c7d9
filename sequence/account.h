/* The memory that one stream's sequences hold, and the limit on it. Any thread may call it.
 *
 * What is charged follows from what the sequences hold, not from how they came by it. A fork costs
 * the same as an open with the same options and output, since equal parts of rules are held once
 * (see parts.h). So whatever fits one account fits an empty one with the same limit, in any order.
 * Likewise a matcher pays for its states, whoever built them (mask/charges.h).
 *
 * Functions that charge or refund take NULL too, which has no limit. */
#pragma once

#include "base/cache.h"
#include "base/error.h"

struct ld_account {
    struct ld_cache parts; /* those in use, and no others */
    atomic_size_t charged; /* for all else */
    size_t limit;
    atomic_size_t present_limit; /* lower than that while the service as a whole is short */
};

void ld_account_init(struct ld_account *account, size_t limit);
/* Its sequences must have been freed. */
void ld_account_free(struct ld_account *account);

size_t ld_account_used(const struct ld_account *account);
/* Lowers the limit on further charges, until the next call. */
void ld_account_restrict(struct ld_account *account, size_t limit);

/* Both fail with LD_EXHAUSTED, and change nothing. */
bool ld_account_charge(struct ld_account *account, size_t bytes, struct ld_error *error);
bool ld_account_check(const struct ld_account *account, size_t limit, struct ld_error *error);

/* For a caller that checks the account afterwards. */
void ld_account_add(struct ld_account *account, size_t bytes);
void ld_account_refund(struct ld_account *account, size_t bytes);
