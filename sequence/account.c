#include "sequence/account.h"

void ld_account_init(struct ld_account *account, size_t limit) {
    ld_cache_init(&account->parts, 0);
    atomic_init(&account->charged, 0);
    account->limit = limit;
    atomic_init(&account->present_limit, limit);
}

void ld_account_free(struct ld_account *account) {
    ld_cache_clear(&account->parts);
}

size_t ld_account_used(const struct ld_account *account) {
    return atomic_load(&account->parts.size) + atomic_load(&account->charged);
}

void ld_account_restrict(struct ld_account *account, size_t limit) {
    limit = limit < account->limit ? limit : account->limit;
    /* Every row calls this, and a write would take the cache line from the other threads. */
    if (atomic_load_explicit(&account->present_limit, memory_order_relaxed) != limit) {
        atomic_store_explicit(&account->present_limit, limit, memory_order_relaxed);
    }
}

bool ld_account_check(const struct ld_account *account, size_t limit, struct ld_error *error) {
    return ld_account_used(account) <= limit ||
           LD_FAIL(error, LD_EXHAUSTED,
                   "out of memory: this stream's sequences have their share, which is now %zu KiB; "
                   "close some, use more streams, or raise --memory",
                   limit >> 10);
}

bool ld_account_charge(struct ld_account *account, size_t bytes, struct ld_error *error) {
    ld_account_add(account, bytes);
    if (account != NULL &&
        !ld_account_check(account, atomic_load(&account->present_limit), error)) {
        ld_account_refund(account, bytes);
        return false;
    }
    return true;
}

void ld_account_add(struct ld_account *account, size_t bytes) {
    if (account != NULL) {
        atomic_fetch_add(&account->charged, bytes);
    }
}

void ld_account_refund(struct ld_account *account, size_t bytes) {
    if (account != NULL) {
        atomic_fetch_sub(&account->charged, bytes);
    }
}
