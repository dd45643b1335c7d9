/* The items of a catalog that one request may output, and the way through them token by token.
 *
 * A selection never changes, and a cursor is a plain value, so any threads may share the one and
 * copy the other. Every cursor leads to some item that is not excluded. */
#pragma once

#include "mask/catalog/item_ids.h"
#include "mask/catalog/layout.h"
#include "mask/matcher.h"

#define LD_MAX_EXCLUDED_ITEMS (1u << 22)

struct ld_item_list {
    const int64_t *ids;
    size_t count;
};

/* All zeros selects from no catalog. */
struct ld_selection {
    struct ld_catalog *catalog;
    LD_ARRAY(uint64_t) excluded; /* items' indexes, ascending */
    /* The branches that lead to excluded items alone, and start from a prefix that does not. Each
     * is that prefix's depth << 32 | the branch's first item. Ascending. */
    LD_ARRAY(uint64_t) cuts;
};

/* Ids that the catalog lacks are ignored. The selection must be freed either way. */
bool ld_selection_init(struct ld_selection *selection, struct ld_catalog *catalog,
                       struct ld_item_list excluded, struct ld_error *error);
void ld_selection_free(struct ld_selection *selection);

/* Fails unless every item can be told from the others in this vocabulary. `ends` is ascending. */
bool ld_catalog_check_vocabulary(const struct ld_catalog *catalog,
                                 const struct ld_vocabulary *vocabulary, struct ld_token_list ends,
                                 struct ld_error *error);

struct ld_cursor {
    struct ld_run run;
    uint32_t matched; /* how many of its first items end here, excluded or not */
};

struct ld_cursor ld_cursor_start(const struct ld_selection *selection);
/* Fails with LD_TOKEN_REJECTED, and changes nothing, exactly when the mask lacks the token. */
bool ld_cursor_accept(const struct ld_selection *selection, struct ld_cursor *cursor,
                      uint32_t token, struct ld_error *error);

/* Whether the tokens so far are the tuple of an item that is not excluded. */
bool ld_cursor_is_match(const struct ld_selection *selection, struct ld_cursor cursor);
/* Whether no token can follow. */
bool ld_cursor_is_exhausted(const struct ld_selection *selection, struct ld_cursor cursor);
/* Appends the ids of those items, ascending. Returns false when memory runs out. */
bool ld_cursor_items(const struct ld_selection *selection, struct ld_cursor cursor,
                     struct ld_item_ids *ids);

/* The tokens that can follow, for a vocabulary of `size` that has passed the check. The mask points
 * into the catalog where it can, and otherwise into `room`, which has LD_SHORT_RUN words more than
 * a bitset of that size. */
struct ld_mask ld_cursor_mask(const struct ld_selection *selection, struct ld_cursor cursor,
                              uint32_t size, uint32_t *room);
