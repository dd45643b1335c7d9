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

static bool write_mask(struct ld_stored_masks *masks, const struct branches *branches) {
    if (!ld_mask_is_bitset(masks, branches->count)) {
        return LD_ARRAY_APPEND(&masks->words, branches->tokens, branches->count);
    }
    size_t words = ld_bitset_words(masks->token_bound);
    if (!LD_ARRAY_RESERVE(&masks->words, words)) {
        return false;
    }
    uint32_t *bits = masks->words.items + masks->words.count;
    masks->words.count += words;
    memset(bits, 0, words * sizeof *bits);
    for (uint32_t i = 0; i < branches->count; i++) {
        ld_bitset_add(bits, branches->tokens[i]);
    }
    return true;
}

static bool queue_if_long(struct ld_stored_masks *masks, struct ld_run run) {
    return run.end - run.first <= LD_SHORT_RUN ||
           (ld_table_insert(&masks->of_run, hash_of(run), masks->all.count) &&
            LD_ARRAY_PUSH(&masks->all, (struct ld_stored_mask){.run = run}));
}

static bool store(struct ld_stored_masks *masks, const struct ld_items *items, size_t index,
                  struct branches *branches) {
    struct ld_stored_mask *mask = &masks->all.items[index];
    uint32_t depth = mask->run.depth + 1;
    find_branches(*items, mask->run, branches);
    mask->count = branches->count;
    mask->offset = masks->words.count;
    bool stored = write_mask(masks, branches);
    for (uint32_t i = 0; stored && i < branches->count; i++) {
        stored = queue_if_long(
            masks, (struct ld_run){branches->firsts[i], branches->firsts[i + 1], depth});
    }
    return stored;
}

bool ld_stored_masks_init(struct ld_stored_masks *masks, const struct ld_items *items,
                          uint32_t token_bound, struct ld_error *error) {
    *masks = (struct ld_stored_masks){.token_bound = token_bound};
    size_t most_branches = items->count < token_bound ? items->count : token_bound;
    size_t room = (most_branches + 1) * sizeof(uint32_t);
    struct branches branches = {malloc(room), malloc(room), 0};
    bool stored = branches.tokens != NULL && branches.firsts != NULL &&
                  queue_if_long(masks, (struct ld_run){.end = items->count});
    for (size_t i = 0; stored && i < masks->all.count; i++) {
        stored = store(masks, items, i, &branches);
    }
    free(branches.tokens);
    free(branches.firsts);
    return stored || ld_out_of_memory(error);
}

void ld_stored_masks_free(struct ld_stored_masks *masks) {
    ld_table_free(&masks->of_run);
    free(masks->words.items);
    free(masks->all.items);
}

size_t ld_stored_masks_memory(const struct ld_stored_masks *masks) {
    return masks->all.count * sizeof *masks->all.items +
           masks->words.count * sizeof *masks->words.items +
           masks->of_run.capacity * sizeof *masks->of_run.slots;
}

const struct ld_stored_mask *ld_stored_mask_of(const struct ld_stored_masks *masks,
                                               struct ld_run run) {
    struct ld_probe probe = ld_table_probe(&masks->of_run, hash_of(run));
    const struct ld_stored_mask *mask;
    do {
        ld_table_next(&masks->of_run, &probe);
        mask = &masks->all.items[probe.value];
    } while (mask->run.first != run.first || mask->run.depth != run.depth);
    return mask;
}
