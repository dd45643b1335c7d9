#include "service/wire/decode_catalog.h"

#include "service/wire/decode_open.h"
#include "service/wire/unpack.h"

/* Takes NULL too, as none. */
static bool decode_string_ids(const Logitd__V1__StringIds *ids, const struct ld_bytes **decoded,
                              size_t *count, struct ld_arena *arena, struct ld_error *error) {
    if (ids == NULL) {
        return true;
    }
    if (ids->n_sizes > LD_MAX_LISTED_ITEMS) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "a list has %zu ids; the limit is %u",
                       ids->n_sizes, LD_MAX_LISTED_ITEMS);
    }
    size_t total = 0;
    for (size_t i = 0; i < ids->n_sizes; i++) {
        total += ids->sizes[i];
    }
    if (total != ids->text.len) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the ids' sizes add up to %zu, and their text has %zu bytes", total,
                       ids->text.len);
    }
    struct ld_bytes *strings = LD_ARENA_NEW(arena, struct ld_bytes, ids->n_sizes);
    if (strings == NULL) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0, start = 0; start < total; start += ids->sizes[i++]) {
        strings[i] = (struct ld_bytes){ids->text.data + start, ids->sizes[i]};
    }
    *decoded = strings;
    *count = ids->n_sizes;
    return true;
}

static bool decode_list(const int64_t *integers, size_t count, const Logitd__V1__StringIds *strings,
                        struct ld_item_list *list, struct ld_arena *arena, struct ld_error *error) {
    *list = (struct ld_item_list){.integers = integers, .integer_count = count};
    return decode_string_ids(strings, &list->strings, &list->string_count, arena, error);
}

static bool decode_filter(const Logitd__V1__Catalog *catalog, struct ld_item_filter *filter,
                          struct ld_arena *arena, struct ld_error *error) {
    const Logitd__V1__IncludedItems *included = catalog->included;
    filter->has_included = included != NULL;
    return decode_list(catalog->excluded_items, catalog->n_excluded_items,
                       catalog->excluded_item_strings, &filter->excluded, arena, error) &&
           (included == NULL ||
            decode_list(included->items, included->n_items, included->item_strings,
                        &filter->included, arena, error));
}

static bool check_items(const Logitd__V1__CatalogItems *items, struct ld_error *error) {
    if (items->n_lengths > LD_MAX_UPLOADED_ITEMS) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                       "the catalog has %zu items, and the limit for one that is sent is %u; build "
                       "a file for the service's folder",
                       items->n_lengths, LD_MAX_UPLOADED_ITEMS);
    }
    if (items->n_ids > 0 && items->string_ids != NULL) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the catalog has ids and string_ids; give one of them");
    }
    size_t id_count = items->string_ids != NULL ? items->string_ids->n_sizes : items->n_ids;
    return id_count == items->n_lengths || (id_count == 0 && items->string_ids == NULL) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "the catalog has %zu tuples and %zu ids",
                   items->n_lengths, id_count);
}

const struct ld_catalog_columns *ld_decode_catalog_items(const Logitd__V1__CatalogItems *items,
                                                         struct ld_arena *arena,
                                                         struct ld_error *error) {
    struct ld_catalog_columns columns = {
        .tokens = ld_decode_tokens(items->tokens, items->n_tokens),
        .lengths = items->lengths,
        .ids = items->n_ids == 0 ? NULL : items->ids,
        .count = items->n_lengths,
        .offsets = {items->offsets, items->n_offsets},
    };
    if (!check_items(items, error) ||
        !decode_string_ids(items->string_ids, &columns.string_ids, &columns.count, arena, error)) {
        return NULL;
    }
    const struct ld_catalog_columns *kept = ld_arena_copy(arena, &columns, 1, sizeof columns);
    if (kept == NULL) {
        ld_out_of_memory(error);
    }
    return kept;
}

bool ld_decode_catalog(const Logitd__V1__Constraint *constraint, struct ld_open *open,
                       struct ld_arena *arena, struct ld_error *error) {
    const Logitd__V1__Catalog *catalog = constraint->catalog;
    if (constraint->reasoning != NULL) {
        return LD_FAIL(error, LD_UNSUPPORTED,
                       "a catalog cannot follow reasoning; open a second sequence for the item");
    }
    if (!decode_filter(catalog, &open->options.item_filter, arena, error)) {
        return false;
    }
    switch (catalog->source_case) {
    case LOGITD__V1__CATALOG__SOURCE_HASH:
        open->catalog = (struct ld_catalog_key){false, ld_bytes_from_wire(catalog->hash)};
        return catalog->hash.len == LD_CATALOG_HASH_SIZE ||
               LD_FAIL(error, LD_INVALID_ARGUMENT, "the catalog's hash has %zu bytes, not %d",
                       catalog->hash.len, LD_CATALOG_HASH_SIZE);
    case LOGITD__V1__CATALOG__SOURCE_NAME:
        open->catalog = (struct ld_catalog_key){true, ld_bytes_of(catalog->name)};
        return true;
    case LOGITD__V1__CATALOG__SOURCE_ITEMS:
        open->catalog_items = ld_decode_catalog_items(catalog->items, arena, error);
        return open->catalog_items != NULL;
    default:
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the catalog is empty; give a hash, a name or items");
    }
}
