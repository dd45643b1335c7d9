#include "tests/mask/catalog/walk.h"

#include <xxhash.h>

#include "base/bitset.h"
#include "mask/catalog/selection.h"

static void require(bool condition) {
    if (!condition) {
        abort();
    }
}

static void walk(const struct ld_selection *selection, struct ld_cursor cursor) {
    uint32_t size = ld_catalog_facts(selection->catalog)->token_bound;
    uint32_t *room = malloc((ld_bitset_words(size) + LD_SHORT_RUN) * sizeof *room);
    struct ld_mask mask = ld_cursor_mask(selection, cursor, size, room);
    struct ld_item_ids ids = {0};
    require(ld_cursor_items(selection, cursor, &ids) &&
            mask.count + ids.integers.count + ids.strings.count > 0);
    for (uint32_t i = 0; i < (mask.bits == NULL ? mask.count : size); i++) {
        struct ld_cursor next = cursor;
        struct ld_error error;
        if (mask.bits == NULL || ld_bitset_has(mask.bits, i)) {
            require(
                ld_cursor_accept(selection, &next, mask.bits == NULL ? mask.ids[i] : i, &error));
            walk(selection, next);
        }
    }
    ld_item_ids_free(&ids);
    free(room);
}

static void walk_filtered(struct ld_catalog *catalog) {
    struct ld_item_list first = {.integers = catalog->items.ids, .integer_count = 1};
    struct ld_bytes string;
    if (catalog->facts.has_string_ids) {
        string = ld_bytes_of(ld_string_id_at(&catalog->strings, catalog->items.ids[0]));
        first = (struct ld_item_list){.strings = &string, .string_count = 1};
    }
    const struct ld_item_filter filters[] = {
        {.has_included = false}, {.excluded = first}, {.included = first, .has_included = true}};
    for (size_t i = 0; i < LD_COUNT_OF(filters); i++) {
        struct ld_selection selection;
        struct ld_error error;
        if (ld_selection_init(&selection, catalog, &filters[i], &error)) {
            walk(&selection, ld_cursor_start(&selection));
        }
        ld_selection_free(&selection);
    }
}

bool forge_and_walk(struct ld_bytes file) {
    size_t covered = offsetof(struct ld_catalog_header, version);
    uint8_t *forged = memcpy(malloc(file.size + 1), file.data, file.size);
    if (file.size >= covered) {
        uint64_t checksum = XXH3_64bits(forged + covered, file.size - covered);
        memcpy(forged + covered - sizeof checksum, &checksum, sizeof checksum);
    }
    struct ld_error error;
    struct ld_catalog *catalog = ld_catalog_parse((struct ld_bytes){forged, file.size}, &error);
    free(forged);
    if (catalog != NULL) {
        walk_filtered(catalog);
    }
    bool accepted = catalog != NULL && ld_catalog_audit(catalog, &error);
    ld_catalog_release(catalog);
    return accepted;
}
