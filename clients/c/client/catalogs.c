#include "clients/c/client/catalogs.h"

#include "clients/c/client/outbox.h"
#include "mask/catalog/columns.h"

enum {
    MOST_INLINE_TOKENS = 4096
};

struct messages {
    Logitd__V1__Constraint constraint;
    Logitd__V1__Catalog catalog;
    Logitd__V1__CatalogItems items;
    Logitd__V1__IncludedItems included;
};

static bool goes_inline(const struct ld_catalog *catalog) {
    const struct ld_catalog_facts *facts = ld_catalog_facts(catalog);
    return (uint64_t)facts->item_count * facts->longest <= MOST_INLINE_TOKENS;
}

/* Leaves `*encoded` as it is where there are none. */
static bool encode_string_ids(const struct ld_bytes *strings, size_t count,
                              Logitd__V1__StringIds **encoded, struct ld_arena *arena) {
    if (count == 0) {
        return true;
    }
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += strings[i].size;
    }
    Logitd__V1__StringIds *ids = LD_ARENA_NEW(arena, Logitd__V1__StringIds, 1);
    if (ids == NULL) {
        return false;
    }
    logitd__v1__string_ids__init(ids);
    ids->sizes = LD_ARENA_NEW(arena, uint32_t, count);
    ids->text.data = LD_ARENA_NEW(arena, uint8_t, total);
    if (ids->sizes == NULL || ids->text.data == NULL) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (strings[i].size > 0) {
            memcpy(ids->text.data + ids->text.len, strings[i].data, strings[i].size);
        }
        ids->text.len += strings[i].size;
        ids->sizes[ids->n_sizes++] = (uint32_t)strings[i].size;
    }
    *encoded = ids;
    return true;
}

static bool encode_filter(const struct ld_item_filter *filter, struct messages *messages,
                          struct ld_arena *arena) {
    Logitd__V1__Catalog *catalog = &messages->catalog;
    Logitd__V1__IncludedItems *included = &messages->included;
    logitd__v1__included_items__init(included);
    included->items = (int64_t *)filter->included.integers;
    included->n_items = filter->included.integer_count;
    catalog->included = filter->has_included ? included : NULL;
    catalog->excluded_items = (int64_t *)filter->excluded.integers;
    catalog->n_excluded_items = filter->excluded.integer_count;
    return encode_string_ids(filter->included.strings, filter->included.string_count,
                             &included->item_strings, arena) &&
           encode_string_ids(filter->excluded.strings, filter->excluded.string_count,
                             &catalog->excluded_item_strings, arena);
}

static bool encode_items(const struct ld_catalog *catalog, Logitd__V1__CatalogItems *items,
                         struct ld_arena *arena) {
    struct ld_catalog_columns columns;
    if (!ld_catalog_to_columns(catalog, &columns, arena)) {
        return false;
    }
    logitd__v1__catalog_items__init(items);
    items->tokens = (int32_t *)columns.tokens.ids;
    items->n_tokens = columns.tokens.count;
    items->lengths = (uint32_t *)columns.lengths;
    items->ids = (int64_t *)columns.ids;
    items->n_lengths = columns.count;
    items->n_ids = columns.ids == NULL ? 0 : columns.count;
    return encode_string_ids(columns.string_ids, columns.count - items->n_ids, &items->string_ids,
                             arena);
}

bool ld_catalog_queue_upload(struct ld_client *client, const struct ld_catalog *catalog,
                             struct ld_callback callback, struct ld_error *error) {
    struct ld_arena arena = {0};
    Logitd__V1__CatalogItems items;
    Logitd__V1__Command command = LOGITD__V1__COMMAND__INIT;
    command.action_case = LOGITD__V1__COMMAND__ACTION_UPLOAD_CATALOG;
    command.upload_catalog = &items;
    bool queued = (encode_items(catalog, &items, &arena) || ld_out_of_memory(error)) &&
                  ld_outbox_add_command(client, &command, callback, error);
    ld_arena_free(&arena);
    return queued;
}

bool ld_catalog_is_uploaded(const logitd_catalog *catalog) {
    return catalog != NULL && catalog->items != NULL && !goes_inline(catalog->items) &&
           ld_catalog_facts(catalog->items)->item_count <= LD_MAX_UPLOADED_ITEMS;
}

bool ld_encode_catalog(const logitd_catalog *catalog, const struct ld_item_filter *filter,
                       Logitd__V1__Open *open, struct ld_arena *arena) {
    struct messages *messages = catalog == NULL ? NULL : LD_ARENA_NEW(arena, struct messages, 1);
    if (messages == NULL) {
        return catalog == NULL;
    }
    Logitd__V1__Catalog *encoded = &messages->catalog;
    logitd__v1__constraint__init(&messages->constraint);
    logitd__v1__catalog__init(encoded);
    open->constraint = &messages->constraint;
    open->constraint->kind_case = LOGITD__V1__CONSTRAINT__KIND_CATALOG;
    open->constraint->catalog = encoded;
    if (!encode_filter(filter, messages, arena)) {
        return false;
    }
    if (catalog->items == NULL) {
        encoded->source_case = LOGITD__V1__CATALOG__SOURCE_NAME;
        encoded->name = (char *)catalog->name;
        return true;
    }
    if (goes_inline(catalog->items)) {
        encoded->source_case = LOGITD__V1__CATALOG__SOURCE_ITEMS;
        encoded->items = &messages->items;
        return encode_items(catalog->items, encoded->items, arena);
    }
    encoded->source_case = LOGITD__V1__CATALOG__SOURCE_HASH;
    encoded->hash = (ProtobufCBinaryData){LD_CATALOG_HASH_SIZE,
                                          (uint8_t *)ld_catalog_facts(catalog->items)->hash};
    return true;
}
