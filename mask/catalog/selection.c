/* Turns a request's excluded ids into the branches to cut, so that a step need not look ahead. */
#include "mask/catalog/selection.h"

#include "base/bitset.h"

static int compare_numbers(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Returns how many are left. */
static size_t sort_distinct(uint64_t *numbers, size_t count) {
    if (count == 0) {
        return 0;
    }
    qsort(numbers, count, sizeof *numbers, compare_numbers);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (numbers[i] != numbers[kept - 1]) {
            numbers[kept++] = numbers[i];
        }
    }
    return kept;
}

static bool exclude_id(struct ld_selection *selection, int64_t id) {
    const struct ld_items *items = &selection->catalog->items;
    uint32_t low = 0;
    for (uint32_t high = items->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (items->ids[items->by_id[middle]] < id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (; low < items->count && items->ids[items->by_id[low]] == id; low++) {
        if (!LD_ARRAY_PUSH(&selection->excluded, items->by_id[low])) {
            return false;
        }
    }
    return true;
}

/* In order, neighbouring searches share their cache lines, and a repeated id is looked up once. */
static bool exclude_ids(struct ld_selection *selection, struct ld_item_list excluded) {
    LD_ARRAY(uint64_t) ids = {0};
    bool listed = LD_ARRAY_APPEND(&ids, excluded.ids, excluded.count);
    ids.count = sort_distinct(ids.items, ids.count);
    for (size_t i = 0; listed && i < ids.count; i++) {
        listed = exclude_id(selection, (int64_t)ids.items[i]);
    }
    free(ids.items);
    selection->excluded.count = sort_distinct(selection->excluded.items, selection->excluded.count);
    return listed;
}

/* The items from `first` up to `end` are excluded, and the two beside them are not. No other item
 * that is left shares more of their tokens than those two do. */
static bool cut_between(struct ld_selection *selection, uint32_t first, uint32_t end) {
    const struct ld_items *items = &selection->catalog->items;
    for (uint32_t item = first; item < end; item++) {
        uint32_t before = first > 0 ? ld_shared_length(items, first - 1, item) : 0;
        uint32_t after = end < items->count ? ld_shared_length(items, item, end) : 0;
        uint32_t depth = before > after ? before : after;
        bool starts_branch = depth < ld_tuple_of(items, item).length &&
                             (item == first || ld_shared_length(items, item - 1, item) <= depth);
        if (starts_branch && !LD_ARRAY_PUSH(&selection->cuts, (uint64_t)depth << 32 | item)) {
            return false;
        }
    }
    return true;
}

static bool find_cuts(struct ld_selection *selection) {
    const uint64_t *excluded = selection->excluded.items;
    size_t count = selection->excluded.count;
    for (size_t first = 0, last = 0; last < count; last++) {
        if (last + 1 < count && excluded[last + 1] == excluded[last] + 1) {
            continue;
        }
        if (!cut_between(selection, (uint32_t)excluded[first], (uint32_t)excluded[last] + 1)) {
            return false;
        }
        first = last + 1;
    }
    selection->cuts.count = sort_distinct(selection->cuts.items, selection->cuts.count);
    return true;
}

bool ld_selection_init(struct ld_selection *selection, struct ld_catalog *catalog,
                       struct ld_item_list excluded, struct ld_error *error) {
    *selection = (struct ld_selection){.catalog = ld_catalog_retain(catalog)};
    if (excluded.count > LD_MAX_EXCLUDED_ITEMS) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "%zu items are excluded; the limit is %u",
                       excluded.count, LD_MAX_EXCLUDED_ITEMS);
    }
    if (!exclude_ids(selection, excluded) || !find_cuts(selection)) {
        return ld_out_of_memory(error);
    }
    return selection->excluded.count < catalog->items.count ||
           LD_FAIL(error, LD_NOTHING_ALLOWED, "every item of the catalog is excluded");
}

void ld_selection_free(struct ld_selection *selection) {
    ld_catalog_release(selection->catalog);
    free(selection->excluded.items);
    free(selection->cuts.items);
}

static bool check_padding(const struct ld_catalog *catalog, const uint32_t *real_tokens,
                          struct ld_error *error) {
    size_t words = real_tokens == NULL ? 0 : ld_bitset_words(catalog->facts.token_bound);
    for (size_t i = 0; i < words; i++) {
        uint32_t padding = catalog->used_tokens[i] & ~real_tokens[i];
        if (padding != 0) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT,
                           "the catalog has token %zu, which is padding in this vocabulary",
                           i * 32 + (size_t)__builtin_ctz(padding));
        }
    }
    return true;
}

static bool check_ends(const struct ld_catalog *catalog, struct ld_token_list ends,
                       struct ld_error *error) {
    if (ends.count == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "some of the catalog's tuples begin others, so it needs an end token; give "
                       "the vocabulary one, or set stop_token_ids");
    }
    for (size_t i = 0; i < ends.count && ends.ids[i] < catalog->facts.token_bound; i++) {
        if (ld_bitset_has(catalog->used_tokens, ends.ids[i])) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT,
                           "some of the catalog's tuples begin others, so its end tokens must be "
                           "in no tuple; %u is in one",
                           ends.ids[i]);
        }
    }
    return true;
}

bool ld_catalog_check_vocabulary(const struct ld_catalog *catalog,
                                 const struct ld_vocabulary *vocabulary, struct ld_token_list ends,
                                 struct ld_error *error) {
    if (catalog->facts.token_bound > ld_vocabulary_size(vocabulary)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the catalog has token %u; this vocabulary's ids are 0 to %u",
                       catalog->facts.token_bound - 1, ld_vocabulary_size(vocabulary) - 1);
    }
    return check_padding(catalog, ld_vocabulary_real_tokens(vocabulary), error) &&
           (!catalog->facts.has_prefixes || check_ends(catalog, ends, error));
}
