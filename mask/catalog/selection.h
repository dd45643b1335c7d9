/* The items of a catalog that one request may output, and the way through them token by token.
 *
 * A selection never changes, and a cursor is a plain value, so any threads may share the one and
 * copy the other. Every cursor leads to some item that is not excluded. */
#pragma once

#include "mask/catalog/item_ids.h"
#include "mask/catalog/layout.h"
#include "mask/matcher.h"

#define LD_MAX_LISTED_ITEMS (1u << 22)

/* Ids of either kind. */
struct ld_item_list {
    const int64_t *integers;
    size_t integer_count;
    const struct ld_bytes *strings;
    size_t string_count;
};

/* Which items a request may output. All zeros allows them all. */
struct ld_item_filter {
    struct ld_item_list excluded;
    struct ld_item_list included;
    bool has_included; /* so that an empty list allows none */
};

/* How many ids it lists. */
static inline size_t ld_item_filter_size(const struct ld_item_filter *filter) {
    return filter->excluded.integer_count + filter->excluded.string_count +
           filter->included.integer_count + filter->included.string_count;
}

typedef LD_ARRAY(uint64_t) ld_numbers;

struct ld_subset;

/* All zeros selects from no catalog. */
struct ld_selection {
    struct ld_catalog *catalog;
    struct ld_subset *subset; /* a copy of the items that an include list leaves, or NULL */
    /* What cursors go through: the subset's if there is one, and otherwise the catalog's. */
    const struct ld_items *items;
    const struct ld_stored_masks *masks;
    ld_numbers excluded; /* items' indexes, ascending */
    /* The branches that lead to excluded items alone, and start from a prefix that does not. Each
     * is that prefix's depth << 32 | the branch's first item. Ascending. */
    ld_numbers cuts;
};

/* Ids that the catalog lacks are ignored, and those of the wrong kind are refused. The selection
 * must be freed either way. */
bool ld_selection_init(struct ld_selection *selection, struct ld_catalog *catalog,
                       const struct ld_item_filter *filter, struct ld_error *error);
void ld_selection_free(struct ld_selection *selection);
/* About how many bytes it holds, without its catalog. */
size_t ld_selection_memory(const struct ld_selection *selection);

/* Fails unless every item can be told from the others in this vocabulary. `ends` is ascending. */
bool ld_catalog_check_vocabulary(const struct ld_catalog *catalog,
                                 const struct ld_vocabulary *vocabulary, struct ld_token_list ends,
                                 struct ld_error *error);

/* `item` is an index among the selection's items. */
bool ld_selection_excludes(const struct ld_selection *selection, uint64_t item);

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
