#include "base/bitset.h"
#include "mask/catalog/selection.h"

/* Some of a selection's excluded items, or of its cuts. */
struct span {
    const uint64_t *numbers;
    size_t count;
};

static size_t count_below(struct span all, uint64_t bound) {
    size_t low = 0;
    for (size_t high = all.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (all.numbers[middle] < bound) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static struct span within(struct span all, uint64_t first, uint64_t end) {
    size_t skipped = count_below(all, first);
    return all.count == 0 ? all
                          : (struct span){all.numbers + skipped, count_below(all, end) - skipped};
}

static struct span excluded_within(const struct ld_selection *selection, uint32_t first,
                                   uint32_t end) {
    return within((struct span){selection->excluded.items, selection->excluded.count}, first, end);
}

static bool has_item_left(const struct ld_selection *selection, uint32_t first, uint32_t end) {
    return first < end && excluded_within(selection, first, end).count < end - first;
}

/* The first item of the run, or its end, whose next token is at least `token`. */
static uint32_t bisect(const struct ld_items *items, struct ld_run run, int32_t token) {
    while (run.first < run.end) {
        uint32_t middle = run.first + (run.end - run.first) / 2;
        if (ld_next_token(items, middle, run.depth) < token) {
            run.first = middle + 1;
        } else {
            run.end = middle;
        }
    }
    return run.first;
}

/* The same, at a cost that follows the distance from the run's start; and then from its end. */
static uint32_t gallop(const struct ld_items *items, struct ld_run run, int32_t token) {
    for (uint32_t stride = 1; stride <= run.end - run.first; stride *= 2) {
        uint32_t probe = run.first + stride - 1;
        if (ld_next_token(items, probe, run.depth) >= token) {
            run.end = probe;
            break;
        }
        run.first = probe + 1;
    }
    return bisect(items, run, token);
}

static uint32_t gallop_back(const struct ld_items *items, struct ld_run run, int32_t token) {
    for (uint32_t stride = 1; stride <= run.end - run.first; stride *= 2) {
        uint32_t probe = run.end - stride;
        if (ld_next_token(items, probe, run.depth) < token) {
            run.first = probe + 1;
            break;
        }
        run.end = probe;
    }
    return bisect(items, run, token);
}

/* Starts where the token would be if the run's were evenly spread. Where they roughly are, that
 * spares most of a bisection's cache misses, and at worst it doubles the probes. */
static uint32_t search(const struct ld_items *items, struct ld_run run, int32_t token) {
    int32_t lowest = ld_next_token(items, run.first, run.depth);
    int32_t highest = ld_next_token(items, run.end - 1, run.depth);
    if (token <= lowest || token > highest) {
        return token <= lowest ? run.first : run.end;
    }
    uint32_t guess = run.first + (uint32_t)((int64_t)(run.end - run.first) * (token - lowest) /
                                            (highest - lowest + 1));
    return ld_next_token(items, guess, run.depth) < token
               ? gallop(items, (struct ld_run){guess + 1, run.end, run.depth}, token)
               : gallop_back(items, (struct ld_run){run.first, guess, run.depth}, token);
}

struct ld_cursor ld_cursor_start(const struct ld_selection *selection) {
    return (struct ld_cursor){.run.end = selection->items->count};
}

bool ld_cursor_accept(const struct ld_selection *selection, struct ld_cursor *cursor,
                      uint32_t token, struct ld_error *error) {
    const struct ld_items *items = selection->items;
    struct ld_run run = cursor->run;
    run.first = search(items, run, (int32_t)token);
    run.end = gallop(items, run, (int32_t)token + 1);
    run.depth++;
    if (!has_item_left(selection, run.first, run.end)) {
        return LD_FAIL(error, LD_TOKEN_REJECTED, "%s with token %u",
                       run.first < run.end         ? "only excluded items go on"
                       : selection->subset != NULL ? "no included item goes on"
                                                   : "no item of the catalog goes on",
                       token);
    }
    *cursor = (struct ld_cursor){run, gallop(items, run, 0) - run.first};
    return true;
}

bool ld_cursor_is_match(const struct ld_selection *selection, struct ld_cursor cursor) {
    return has_item_left(selection, cursor.run.first, cursor.run.first + cursor.matched);
}

bool ld_cursor_is_exhausted(const struct ld_selection *selection, struct ld_cursor cursor) {
    return !has_item_left(selection, cursor.run.first + cursor.matched, cursor.run.end);
}

static bool add_id(struct ld_catalog *catalog, int64_t id, struct ld_item_ids *ids) {
    if (!catalog->facts.has_string_ids) {
        return LD_ARRAY_PUSH(&ids->integers, id);
    }
    if (ids->catalog == NULL) {
        ids->catalog = ld_catalog_retain(catalog);
    }
    return LD_ARRAY_PUSH(&ids->strings, ld_string_id_at(&catalog->strings, id));
}

bool ld_cursor_items(const struct ld_selection *selection, struct ld_cursor cursor,
                     struct ld_item_ids *ids) {
    uint32_t end = cursor.run.first + cursor.matched;
    struct span excluded = excluded_within(selection, cursor.run.first, end);
    size_t passed = 0;
    for (uint32_t item = cursor.run.first; item < end; item++) {
        if (passed < excluded.count && excluded.numbers[passed] == item) {
            passed++;
        } else if (!add_id(selection->catalog, selection->items->ids[item], ids)) {
            return false;
        }
    }
    return true;
}

static struct ld_mask short_run_mask(const struct ld_selection *selection, struct ld_run run,
                                     uint32_t *room) {
    uint32_t count = 0;
    for (uint32_t item = run.first; item < run.end; item++) {
        room[count] = (uint32_t)ld_next_token(selection->items, item, run.depth);
        count += count == 0 || room[count] != room[count - 1];
    }
    return (struct ld_mask){.ids = room, .count = count};
}

static uint32_t token_of_cut(const struct ld_selection *selection, uint64_t cut) {
    return (uint32_t)ld_next_token(selection->items, (uint32_t)cut, (uint32_t)(cut >> 32));
}

static struct ld_mask cut_list(const struct ld_selection *selection, struct ld_mask mask,
                               struct span cuts, uint32_t *room) {
    uint32_t passed = 0;
    for (uint32_t i = 0; i < mask.count; i++) {
        if (passed < cuts.count && token_of_cut(selection, cuts.numbers[passed]) == mask.ids[i]) {
            passed++;
        } else {
            room[i - passed] = mask.ids[i];
        }
    }
    return (struct ld_mask){.ids = room, .count = mask.count - passed};
}

static struct ld_mask cut_bitset(const struct ld_selection *selection, struct ld_mask mask,
                                 struct span cuts, uint32_t size, uint32_t *room) {
    size_t words = ld_bitset_words(selection->masks->token_bound);
    if (cuts.count == 0 && words == ld_bitset_words(size)) {
        return mask;
    }
    memcpy(room, mask.bits, words * sizeof *room);
    memset(room + words, 0, (ld_bitset_words(size) - words) * sizeof *room);
    for (size_t i = 0; i < cuts.count; i++) {
        ld_bitset_remove(room, token_of_cut(selection, cuts.numbers[i]));
    }
    return (struct ld_mask){.bits = room, .count = mask.count - (uint32_t)cuts.count};
}

struct ld_mask ld_cursor_mask(const struct ld_selection *selection, struct ld_cursor cursor,
                              uint32_t size, uint32_t *room) {
    uint64_t level = (uint64_t)cursor.run.depth << 32;
    struct span cuts = within((struct span){selection->cuts.items, selection->cuts.count},
                              level | cursor.run.first, level | cursor.run.end);
    struct ld_run longer = {cursor.run.first + cursor.matched, cursor.run.end, cursor.run.depth};
    if (longer.end - longer.first <= LD_SHORT_RUN) {
        return cut_list(selection, short_run_mask(selection, longer, room), cuts, room);
    }
    const struct ld_stored_mask *stored = ld_stored_mask_of(selection->masks, cursor.run);
    const uint32_t *words = &selection->masks->words.items[stored->offset];
    if (ld_mask_is_bitset(selection->masks, stored->count)) {
        return cut_bitset(selection, (struct ld_mask){.bits = words, .count = stored->count}, cuts,
                          size, room);
    }
    struct ld_mask list = {.ids = words, .count = stored->count};
    return cuts.count == 0 ? list : cut_list(selection, list, cuts, room);
}
