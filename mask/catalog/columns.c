#include "mask/catalog/columns.h"

#include "mask/catalog/layout.h"

static bool add_columns(struct ld_catalog_builder *builder,
                        const struct ld_catalog_columns *columns, struct ld_error *error) {
    size_t total = 0;
    for (size_t i = 0; i < columns->count; i++) {
        total += columns->lengths[i];
    }
    if (total != columns->tokens.count) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the lengths add up to %zu, and there are %zu tokens", total,
                       columns->tokens.count);
    }
    for (size_t i = 0; i < columns->count; i++) {
        struct ld_token_list tuple = {NULL, columns->lengths[i]};
        tuple.ids = tuple.count == 0 ? NULL : columns->tokens.ids + builder->tokens.count;
        int64_t id = columns->ids == NULL ? (int64_t)i : columns->ids[i];
        if (columns->string_ids != NULL
                ? !ld_catalog_builder_add_string(builder, columns->string_ids[i], tuple, error)
                : !ld_catalog_builder_add(builder, id, tuple, error)) {
            ld_error_prefix(error, "index %zu", i);
            return false;
        }
    }
    return true;
}

struct ld_catalog *ld_catalog_from_columns(const struct ld_catalog_columns *columns,
                                           struct ld_error *error) {
    struct ld_catalog_builder builder = {.offsets = columns->offsets};
    struct ld_catalog *catalog =
        add_columns(&builder, columns, error) ? ld_catalog_builder_finish(&builder, error) : NULL;
    ld_catalog_builder_free(&builder);
    return catalog;
}

bool ld_catalog_to_columns(const struct ld_catalog *catalog, struct ld_catalog_columns *columns,
                           struct ld_arena *arena) {
    const struct ld_items *items = &catalog->items;
    size_t token_count = catalog->file->token_count;
    uint32_t *tokens = LD_ARENA_NEW(arena, uint32_t, token_count);
    uint32_t *lengths = LD_ARENA_NEW(arena, uint32_t, items->count);
    if (tokens == NULL || lengths == NULL) {
        return false;
    }
    for (size_t i = 0; i < token_count; i++) {
        tokens[i] = ld_token_at(items, i);
    }
    for (uint32_t item = 0; item < items->count; item++) {
        lengths[item] = ld_tuple_of(items, item).length;
    }
    *columns = (struct ld_catalog_columns){
        .tokens = {tokens, token_count}, .lengths = lengths, .count = items->count};
    if (!catalog->facts.has_string_ids) {
        columns->ids = items->ids;
        return true;
    }
    struct ld_bytes *strings = LD_ARENA_NEW(arena, struct ld_bytes, items->count);
    for (uint32_t item = 0; strings != NULL && item < items->count; item++) {
        strings[item] = ld_bytes_of(ld_string_id_at(&catalog->strings, items->ids[item]));
    }
    columns->string_ids = strings;
    return strings != NULL;
}
