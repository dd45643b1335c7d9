/* Narrows a catalog for one request, in time and memory that follow the length of its lists.
 *
 * Excluded ids become the branches to cut, so that a step need not look ahead: of the tuples 1 2,
 * 1 3 and 4 5, to exclude the last two cuts the 3 after 1, and the 4 at the start. Included ids
 * instead become a small copy of just their items, in which nothing is left to cut. */
#include "mask/catalog/selection.h"

#include "base/bitset.h"
#include "mask/catalog/subset.h"

static int compare_numbers(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

bool ld_selection_excludes(const struct ld_selection *selection, uint64_t item) {
    const ld_numbers *excluded = &selection->excluded;
    return excluded->count > 0 &&
           bsearch(&item, excluded->items, excluded->count, sizeof item, compare_numbers) != NULL;
}

static void sort_distinct(ld_numbers *numbers) {
    if (numbers->count == 0) {
        return;
    }
    qsort(numbers->items, numbers->count, sizeof *numbers->items, compare_numbers);
    size_t kept = 1;
    for (size_t i = 1; i < numbers->count; i++) {
        if (numbers->items[i] != numbers->items[kept - 1]) {
            numbers->items[kept++] = numbers->items[i];
        }
    }
    numbers->count = kept;
}

static bool find_id(const struct ld_items *items, int64_t id, ld_numbers *found) {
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
        if (!LD_ARRAY_PUSH(found, items->by_id[low])) {
            return false;
        }
    }
    return true;
}

static bool check_list(const struct ld_catalog *catalog, struct ld_item_list list, const char *role,
                       struct ld_error *error) {
    bool has_strings = catalog->facts.has_string_ids;
    if (has_strings ? list.integer_count > 0 : list.string_count > 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "the catalog's ids are %s, and an %s id is %s",
                       has_strings ? "strings" : "integers", role,
                       has_strings ? "an integer" : "a string");
    }
    size_t count = list.integer_count + list.string_count;
    return count <= LD_MAX_LISTED_ITEMS ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED, "%zu items are %s; the limit is %u", count, role,
                   LD_MAX_LISTED_ITEMS);
}

/* The indexes of the items with those ids, ascending. In order, neighbouring searches share their
 * cache lines, and a repeated id is looked up once. */
static bool find_items(const struct ld_catalog *catalog, struct ld_item_list list,
                       ld_numbers *found) {
    ld_numbers ids = {0};
    bool listed = LD_ARRAY_APPEND(&ids, list.integers, list.integer_count);
    for (size_t i = 0; listed && i < list.string_count; i++) {
        listed =
            LD_ARRAY_PUSH(&ids, (uint64_t)ld_string_ids_find(&catalog->strings, list.strings[i]));
    }
    sort_distinct(&ids);
    for (size_t i = 0; listed && i < ids.count; i++) {
        listed = find_id(&catalog->items, (int64_t)ids.items[i], found);
    }
    free(ids.items);
    sort_distinct(found);
    return listed;
}

/* The items from `first` up to `end` are excluded, and the two beside them are not. No other item
 * that is left shares more of their tokens than those two do. */
static bool cut_between(struct ld_selection *selection, uint32_t first, uint32_t end) {
    const struct ld_items *items = selection->items;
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
    sort_distinct(&selection->cuts);
    return true;
}

static bool exclude(struct ld_selection *selection, struct ld_item_list excluded,
                    struct ld_error *error) {
    if (!find_items(selection->catalog, excluded, &selection->excluded) || !find_cuts(selection)) {
        return ld_out_of_memory(error);
    }
    return selection->excluded.count < selection->items->count ||
           LD_FAIL(error, LD_NOTHING_ALLOWED, "every item of the catalog is excluded");
}

/* Both are ascending. */
static void subtract(ld_numbers *numbers, const ld_numbers *others) {
    size_t kept = 0;
    for (size_t i = 0, other = 0; i < numbers->count; i++) {
        while (other < others->count && others->items[other] < numbers->items[i]) {
            other++;
        }
        if (other == others->count || others->items[other] != numbers->items[i]) {
            numbers->items[kept++] = numbers->items[i];
        }
    }
    numbers->count = kept;
}

static bool include(struct ld_selection *selection, const struct ld_item_filter *filter,
                    struct ld_error *error) {
    const struct ld_catalog *catalog = selection->catalog;
    ld_numbers included = {0};
    ld_numbers excluded = {0};
    bool found = (find_items(catalog, filter->included, &included) &&
                  find_items(catalog, filter->excluded, &excluded)) ||
                 ld_out_of_memory(error);
    const char *fault = included.count == 0 ? "no item of the catalog is included"
                                            : "every included item is also excluded";
    subtract(&included, &excluded);
    if (found && (included.count > 0 || LD_FAIL(error, LD_NOTHING_ALLOWED, "%s", fault))) {
        selection->subset = ld_subset_new(catalog, included.items, (uint32_t)included.count, error);
    }
    free(included.items);
    free(excluded.items);
    if (selection->subset == NULL) {
        return false;
    }
    selection->items = &selection->subset->items;
    selection->masks = &selection->subset->masks;
    return true;
}

bool ld_selection_init(struct ld_selection *selection, struct ld_catalog *catalog,
                       const struct ld_item_filter *filter, struct ld_error *error) {
    *selection = (struct ld_selection){
        .catalog = ld_catalog_retain(catalog), .items = &catalog->items, .masks = &catalog->masks};
    return check_list(catalog, filter->excluded, "excluded", error) &&
           check_list(catalog, filter->included, "included", error) &&
           (filter->has_included ? include(selection, filter, error)
                                 : exclude(selection, filter->excluded, error));
}

void ld_selection_free(struct ld_selection *selection) {
    ld_catalog_release(selection->catalog);
    ld_subset_free(selection->subset);
    free(selection->excluded.items);
    free(selection->cuts.items);
}

size_t ld_selection_memory(const struct ld_selection *selection) {
    size_t memory = (selection->excluded.capacity + selection->cuts.capacity) * sizeof(uint64_t);
    if (selection->subset != NULL) {
        const struct ld_items *items = &selection->subset->items;
        struct ld_tuple last = ld_tuple_of(items, items->count - 1);
        memory += items->count * (sizeof *items->ids + sizeof *items->starts) +
                  (last.start + last.length) * sizeof(uint32_t) +
                  ld_stored_masks_memory(&selection->subset->masks);
    }
    return memory;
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
