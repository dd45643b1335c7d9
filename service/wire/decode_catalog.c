#include "service/wire/decode_catalog.h"

#include "service/wire/decode_open.h"
#include "service/wire/unpack.h"

static bool check_items(const Logitd__V1__CatalogItems *items, struct ld_error *error) {
    if (items->n_lengths > LD_MAX_UPLOADED_ITEMS) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                       "the catalog has %zu items, and the limit for one that is sent is %u; build "
                       "a file for the service's folder",
                       items->n_lengths, LD_MAX_UPLOADED_ITEMS);
    }
    return items->n_ids == 0 || items->n_ids == items->n_lengths ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "the catalog has %zu tuples and %zu ids",
                   items->n_lengths, items->n_ids);
}

const struct ld_catalog_columns *ld_decode_catalog_items(const Logitd__V1__CatalogItems *items,
                                                         struct ld_arena *arena,
                                                         struct ld_error *error) {
    if (!check_items(items, error)) {
        return NULL;
    }
    struct ld_catalog_columns columns = {ld_decode_tokens(items->tokens, items->n_tokens),
                                         items->lengths, items->n_ids == 0 ? NULL : items->ids,
                                         items->n_lengths};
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
    open->options.excluded_items =
        (struct ld_item_list){catalog->excluded_items, catalog->n_excluded_items};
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
