/* The masks of long runs, made level by level: the list of masks is also the queue of runs. */
#include "base/bitset.h"
#include "mask/catalog/layout.h"

/* One token that follows a run's prefix, and the first item that has it. */
struct branches {
    uint32_t *tokens;
    uint32_t *firsts;
    uint32_t count;
};

static uint64_t hash_of(struct ld_run run) {
    return ld_hash((uint32_t[]){run.first, run.depth}, 2 * sizeof(uint32_t));
}

/* Writes every item and counts only the new ones, since a branch there could not be predicted. */
static void find_branches(struct ld_items items, struct ld_run run, struct branches *branches) {
    int32_t last = LD_TUPLE_ENDED;
    uint32_t count = 0;
    for (uint32_t item = run.first; item < run.end; item++) {
        int32_t token = ld_next_token(&items, item, run.depth);
        branches->tokens[count] = (uint32_t)token;
        branches->firsts[count] = item;
        count += token != last;
        last = token;
    }
    branches->firsts[count] = run.end;
    branches->count = count;
}

static bool write_mask(struct ld_catalog *catalog, const struct branches *branches) {
    if (!ld_mask_is_bitset(catalog, branches->count)) {
        return LD_ARRAY_APPEND(&catalog->mask_words, branches->tokens, branches->count);
    }
    size_t words = ld_bitset_words(catalog->facts.token_bound);
    if (!LD_ARRAY_RESERVE(&catalog->mask_words, words)) {
        return false;
    }
    uint32_t *bits = catalog->mask_words.items + catalog->mask_words.count;
    catalog->mask_words.count += words;
    memset(bits, 0, words * sizeof *bits);
    for (uint32_t i = 0; i < branches->count; i++) {
        ld_bitset_add(bits, branches->tokens[i]);
    }
    return true;
}

static bool queue_if_long(struct ld_catalog *catalog, struct ld_run run) {
    return run.end - run.first <= LD_SHORT_RUN ||
           (ld_table_insert(&catalog->mask_of_run, hash_of(run), catalog->masks.count) &&
            LD_ARRAY_PUSH(&catalog->masks, (struct ld_stored_mask){.run = run}));
}

static bool store(struct ld_catalog *catalog, size_t index, struct branches *branches) {
    struct ld_stored_mask *mask = &catalog->masks.items[index];
    uint32_t depth = mask->run.depth + 1;
    find_branches(catalog->items, mask->run, branches);
    mask->count = branches->count;
    mask->offset = catalog->mask_words.count;
    bool stored = write_mask(catalog, branches);
    for (uint32_t i = 0; stored && i < branches->count; i++) {
        stored = queue_if_long(
            catalog, (struct ld_run){branches->firsts[i], branches->firsts[i + 1], depth});
    }
    return stored;
}

bool ld_catalog_store_masks(struct ld_catalog *catalog, struct ld_error *error) {
    size_t room = ((size_t)catalog->facts.token_bound + 1) * sizeof(uint32_t);
    struct branches branches = {malloc(room), malloc(room), 0};
    bool stored = branches.tokens != NULL && branches.firsts != NULL &&
                  queue_if_long(catalog, (struct ld_run){.end = catalog->items.count});
    for (size_t i = 0; stored && i < catalog->masks.count; i++) {
        stored = store(catalog, i, &branches);
    }
    free(branches.tokens);
    free(branches.firsts);
    return stored || ld_out_of_memory(error);
}

const struct ld_stored_mask *ld_catalog_stored_mask(const struct ld_catalog *catalog,
                                                    struct ld_run run) {
    struct ld_probe probe = ld_table_probe(&catalog->mask_of_run, hash_of(run));
    const struct ld_stored_mask *mask;
    do {
        ld_table_next(&catalog->mask_of_run, &probe);
        mask = &catalog->masks.items[probe.value];
    } while (mask->run.first != run.first || mask->run.depth != run.depth);
    return mask;
}
