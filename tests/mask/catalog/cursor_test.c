/* Cursors against a plain list of items, over random catalogs and lists of ids. */
#include <stdio.h>
#include <stdlib.h>

#include "base/bitset.h"
#include "mask/catalog/builder.h"
#include "mask/catalog/selection.h"
#include "tests/mask/fixture.h"

enum {
    MOST_ITEMS = 600,
    LONGEST = 4,
    MOST_SYMBOLS = 70,
    MOST_SPACING = 1500,
};

struct item {
    int64_t id;
    uint32_t tokens[LONGEST];
    uint32_t length;
    bool excluded;
};

/* Tokens are the first `symbols` multiples of `spacing`, which decides the form of masks. */
struct model {
    struct item items[MOST_ITEMS];
    uint32_t count;
    uint32_t symbols;
    uint32_t spacing;
    uint32_t size;
    bool has_string_ids;
    struct ld_selection selection;
    uint32_t prefix[LONGEST + 1];
    size_t bitsets;
    size_t long_lists;
};

/* Strings that sort as their ids do. */
static struct ld_bytes string_of(int64_t id) {
    static char strings[2 * MOST_ITEMS + 1][8];
    snprintf(strings[id + MOST_ITEMS], sizeof *strings, "%04u", (uint16_t)(id + MOST_ITEMS));
    return ld_bytes_of(strings[id + MOST_ITEMS]);
}

static struct ld_catalog *invent(struct model *model, uint64_t *seed) {
    model->count = 1 + random_below(seed, random_below(seed, 2) ? 12 : MOST_ITEMS);
    model->symbols = 1 + random_below(seed, random_below(seed, 2) ? 3 : MOST_SYMBOLS);
    model->spacing = random_below(seed, 2) ? 1 : 1 + random_below(seed, MOST_SPACING);
    model->size = model->symbols * model->spacing + 100 * random_below(seed, 2);
    model->has_string_ids = random_below(seed, 2);
    uint32_t length = random_below(seed, LONGEST + 1);
    struct ld_catalog_builder builder = {0};
    struct ld_error error;
    for (struct item *item = model->items; item < model->items + model->count; item++) {
        *item = (struct item){.id = (int64_t)random_below(seed, 2 * model->count) - model->count,
                              .length = length > 0 ? length : 1 + random_below(seed, LONGEST)};
        for (uint32_t i = 0; i < item->length; i++) {
            item->tokens[i] = random_below(seed, model->symbols) * model->spacing;
        }
        struct ld_token_list tuple = {item->tokens, item->length};
        assert_true(
            model->has_string_ids
                ? ld_catalog_builder_add_string(&builder, string_of(item->id), tuple, &error)
                : ld_catalog_builder_add(&builder, item->id, tuple, &error));
    }
    struct ld_catalog *catalog = ld_catalog_builder_finish(&builder, &error);
    assert_non_null(catalog);
    assert_true(ld_catalog_audit(catalog, &error));
    ld_catalog_builder_free(&builder);
    return catalog;
}

struct choice {
    bool has[2 * MOST_ITEMS];
    int64_t integers[MOST_ITEMS + 1];
    struct ld_bytes strings[MOST_ITEMS + 1];
};

/* The first id of the list is no item's. */
static struct ld_item_list choose(const struct model *model, struct choice *choice,
                                  uint64_t *seed) {
    *choice = (struct choice){.integers = {MOST_ITEMS}, .strings = {string_of(MOST_ITEMS)}};
    size_t count = 1;
    uint32_t percent = (uint32_t[]){0, 5, 50, 95}[random_below(seed, 4)];
    for (const struct item *item = model->items; item < model->items + model->count; item++) {
        if (random_below(seed, 100) < percent) {
            choice->has[item->id + MOST_ITEMS] = true;
            choice->integers[count] = item->id;
            choice->strings[count++] = string_of(item->id);
        }
    }
    return model->has_string_ids
               ? (struct ld_item_list){.strings = choice->strings, .string_count = count}
               : (struct ld_item_list){.integers = choice->integers, .integer_count = count};
}

/* Returns whether any item is left. */
static bool filter_some(struct model *model, struct ld_catalog *catalog, uint64_t *seed) {
    static struct choice excluded;
    static struct choice included;
    struct ld_item_filter filter = {.excluded = choose(model, &excluded, seed)};
    if (random_below(seed, 2)) {
        filter.has_included = true;
        filter.included = choose(model, &included, seed);
    }
    bool any_left = false;
    for (struct item *item = model->items; item < model->items + model->count; item++) {
        item->excluded = excluded.has[item->id + MOST_ITEMS] ||
                         (filter.has_included && !included.has[item->id + MOST_ITEMS]);
        any_left |= !item->excluded;
    }
    struct ld_error error;
    assert_int_equal(any_left, ld_selection_init(&model->selection, catalog, &filter, &error));
    return any_left;
}

static bool is_under(const struct model *model, const struct item *item, uint32_t depth) {
    return !item->excluded && item->length >= depth &&
           memcmp(item->tokens, model->prefix, depth * sizeof *item->tokens) == 0;
}

static void check_items(const struct model *model, struct ld_cursor cursor, uint32_t depth) {
    bool expected[2 * MOST_ITEMS] = {0};
    size_t count = 0;
    for (const struct item *item = model->items; item < model->items + model->count; item++) {
        if (item->length == depth && is_under(model, item, depth)) {
            count += !expected[item->id + MOST_ITEMS];
            expected[item->id + MOST_ITEMS] = true;
        }
    }
    struct ld_item_ids ids = {0};
    assert_true(ld_cursor_items(&model->selection, cursor, &ids));
    assert_int_equal(ids.integers.count, model->has_string_ids ? 0 : count);
    assert_int_equal(ids.strings.count, model->has_string_ids ? count : 0);
    assert_int_equal(ld_cursor_is_match(&model->selection, cursor), count > 0);
    for (int64_t id = -MOST_ITEMS, next = 0; count > 0 && id < MOST_ITEMS; id++) {
        if (expected[id + MOST_ITEMS] && model->has_string_ids) {
            assert_true(ld_bytes_is(string_of(id), ids.strings.items[next++]));
        } else if (expected[id + MOST_ITEMS]) {
            assert_int_equal(ids.integers.items[next++], id);
        }
    }
    ld_item_ids_free(&ids);
}

static void check_mask(struct model *model, struct ld_cursor cursor, const bool *follows) {
    size_t words = ld_bitset_words(model->size);
    uint32_t *room = malloc((words + LD_SHORT_RUN) * sizeof *room);
    struct ld_mask mask = ld_cursor_mask(&model->selection, cursor, model->size, room);
    uint32_t count = 0;
    for (uint32_t symbol = 0; symbol < model->symbols; symbol++) {
        if (follows[symbol]) {
            assert_true(mask.bits != NULL ? ld_bitset_has(mask.bits, symbol * model->spacing)
                                          : mask.ids[count] == symbol * model->spacing);
            count++;
        }
    }
    assert_int_equal(mask.count, count);
    assert_int_equal(ld_cursor_is_exhausted(&model->selection, cursor), count == 0);
    for (size_t i = 0; mask.bits != NULL && i < words; i++) {
        count -= (uint32_t)__builtin_popcount(mask.bits[i]);
    }
    assert_true(mask.bits == NULL || count == 0);
    model->bitsets += mask.bits != NULL;
    model->long_lists += mask.bits == NULL && mask.count > LD_SHORT_RUN;
    free(room);
}

static void explore(struct model *model, struct ld_cursor cursor, uint32_t depth) {
    bool follows[MOST_SYMBOLS + 1] = {0};
    for (const struct item *item = model->items; item < model->items + model->count; item++) {
        if (item->length > depth && is_under(model, item, depth)) {
            follows[item->tokens[depth] / model->spacing] = true;
        }
    }
    check_items(model, cursor, depth);
    check_mask(model, cursor, follows);
    for (uint32_t symbol = 0; symbol <= model->symbols; symbol++) {
        struct ld_cursor next = cursor;
        struct ld_error error;
        model->prefix[depth] = symbol * model->spacing;
        assert_int_equal(ld_cursor_accept(&model->selection, &next, model->prefix[depth], &error),
                         follows[symbol]);
        if (follows[symbol]) {
            explore(model, next, depth + 1);
        } else {
            assert_int_equal(error.code, LD_TOKEN_REJECTED);
            assert_memory_equal(&next, &cursor, sizeof cursor);
        }
    }
}

static void every_prefix_allows_just_what_leads_to_an_item_that_is_left(void **state) {
    (void)state;
    static struct model model;
    for (uint64_t round = 1; round <= 600; round++) {
        uint64_t seed = round;
        struct ld_catalog *catalog = invent(&model, &seed);
        if (filter_some(&model, catalog, &seed)) {
            explore(&model, ld_cursor_start(&model.selection), 0);
        }
        ld_selection_free(&model.selection);
        ld_catalog_release(catalog);
    }
    assert_true(model.bitsets > 0 && model.long_lists > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_prefix_allows_just_what_leads_to_an_item_that_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
