#include "mask/catalog/builder.h"

#include "mask/catalog/layout.h"

enum {
    TOKEN_BITS = 21,
    KEY_TOKENS = 64 / TOKEN_BITS,
};

_Static_assert(LD_MAX_VOCABULARY_SIZE <= 1 << TOKEN_BITS, "a key holds whole tokens");

/* The key settles most comparisons without a visit to the item. */
struct entry {
    int64_t key;
    uint32_t item;
};

static bool check_tuple(struct ld_token_list tuple, struct ld_error *error) {
    if (tuple.count == 0 || tuple.count > LD_MAX_TUPLE_LENGTH) {
        return LD_FAIL(error, tuple.count == 0 ? LD_INVALID_ARGUMENT : LD_LIMIT_EXCEEDED,
                       "the item has %zu tokens; it must have from 1 to %d", tuple.count,
                       LD_MAX_TUPLE_LENGTH);
    }
    for (size_t i = 0; i < tuple.count; i++) {
        if (tuple.ids[i] >= LD_MAX_VOCABULARY_SIZE) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT,
                           "the item has token %d; tokens are from 0 to %u", (int32_t)tuple.ids[i],
                           LD_MAX_VOCABULARY_SIZE - 1);
        }
    }
    return true;
}

bool ld_catalog_builder_add(struct ld_catalog_builder *builder, int64_t id,
                            struct ld_token_list tuple, struct ld_error *error) {
    if (!check_tuple(tuple, error)) {
        return false;
    }
    if (builder->ids.count == LD_MAX_CATALOG_ITEMS ||
        builder->tokens.count + tuple.count > LD_MAX_CATALOG_TOKENS) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                       "a catalog holds at most %u items, with %u tokens between them",
                       LD_MAX_CATALOG_ITEMS, LD_MAX_CATALOG_TOKENS);
    }
    if (!LD_ARRAY_RESERVE(&builder->ids, 1) || !LD_ARRAY_RESERVE(&builder->ends, 1) ||
        !LD_ARRAY_APPEND(&builder->tokens, tuple.ids, tuple.count)) {
        return ld_out_of_memory(error);
    }
    builder->ids.items[builder->ids.count++] = id;
    builder->ends.items[builder->ends.count++] = (uint32_t)builder->tokens.count;
    for (size_t i = 0; i < tuple.count; i++) {
        if (tuple.ids[i] > builder->highest_token) {
            builder->highest_token = tuple.ids[i];
        }
    }
    return true;
}

static struct ld_token_list tuple_of(const struct ld_catalog_builder *builder, uint32_t item) {
    uint32_t start = item == 0 ? 0 : builder->ends.items[item - 1];
    return (struct ld_token_list){builder->tokens.items + start, builder->ends.items[item] - start};
}

static int compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int compare_by_tuple(const void *left, const void *right, void *context) {
    const struct ld_catalog_builder *builder = context;
    const struct entry *a = left;
    const struct entry *b = right;
    if (a->key != b->key) {
        return compare(a->key, b->key);
    }
    struct ld_token_list first = tuple_of(builder, a->item);
    struct ld_token_list second = tuple_of(builder, b->item);
    for (size_t i = 0; i < first.count && i < second.count; i++) {
        if (first.ids[i] != second.ids[i]) {
            return compare(first.ids[i], second.ids[i]);
        }
    }
    return first.count != second.count
               ? compare((int64_t)first.count, (int64_t)second.count)
               : compare(builder->ids.items[a->item], builder->ids.items[b->item]);
}

static int compare_by_key(const void *left, const void *right) {
    const struct entry *a = left;
    const struct entry *b = right;
    return a->key != b->key ? compare(a->key, b->key) : compare(a->item, b->item);
}

/* Returns how many distinct items there are. */
static uint32_t sort_items(const struct ld_catalog_builder *builder, struct entry *entries) {
    for (uint32_t item = 0; item < builder->ids.count; item++) {
        struct ld_token_list tuple = tuple_of(builder, item);
        entries[item] = (struct entry){.item = item};
        for (size_t i = 0; i < KEY_TOKENS; i++) {
            entries[item].key =
                entries[item].key << TOKEN_BITS | (i < tuple.count ? tuple.ids[i] : 0);
        }
    }
    qsort_r(entries, builder->ids.count, sizeof *entries, compare_by_tuple, (void *)builder);
    uint32_t count = 1;
    for (size_t i = 1; i < builder->ids.count; i++) {
        if (compare_by_tuple(&entries[count - 1], &entries[i], (void *)builder) != 0) {
            entries[count++] = entries[i];
        }
    }
    return count;
}

static struct ld_catalog_header describe(const struct ld_catalog_builder *builder,
                                         const struct entry *entries, uint32_t count) {
    struct ld_catalog_header header = {
        .version = LD_CATALOG_VERSION,
        .token_size = builder->highest_token > UINT16_MAX ? sizeof(uint32_t) : sizeof(uint16_t),
        .item_count = count,
        .length = (uint32_t)tuple_of(builder, 0).count,
    };
    memcpy(header.magic, LD_CATALOG_MAGIC, sizeof header.magic);
    for (uint32_t i = 0; i < count; i++) {
        size_t length = tuple_of(builder, entries[i].item).count;
        header.token_count += length;
        header.length = length == header.length ? header.length : 0;
    }
    return header;
}

static void write_tuple(const struct ld_items *items, size_t start, struct ld_token_list tuple) {
    for (size_t i = 0; i < tuple.count; i++) {
        if (items->wide_tokens) {
            ((uint32_t *)items->tokens)[start + i] = tuple.ids[i];
        } else {
            ((uint16_t *)items->tokens)[start + i] = (uint16_t)tuple.ids[i];
        }
    }
}

/* Uses the entries up. */
static void write_items(const struct ld_catalog_builder *builder, struct entry *entries,
                        const struct ld_items *items) {
    uint32_t start = 0;
    for (uint32_t i = 0; i < items->count; i++) {
        struct ld_token_list tuple = tuple_of(builder, entries[i].item);
        write_tuple(items, start, tuple);
        if (items->starts != NULL) {
            items->starts[i] = start;
            items->starts[i + 1] = start + (uint32_t)tuple.count;
        }
        start += (uint32_t)tuple.count;
        items->ids[i] = builder->ids.items[entries[i].item];
        entries[i] = (struct entry){items->ids[i], i};
    }
    qsort(entries, items->count, sizeof *entries, compare_by_key);
    for (uint32_t i = 0; i < items->count; i++) {
        items->by_id[i] = entries[i].item;
    }
}

static struct ld_catalog_header *write_file(const struct ld_catalog_builder *builder,
                                            struct entry *entries, struct ld_error *error) {
    struct ld_catalog_header header = describe(builder, entries, sort_items(builder, entries));
    struct ld_catalog_header *file = ld_catalog_allocate(&header, error);
    if (file == NULL) {
        return NULL;
    }
    struct ld_items items = ld_catalog_items(file);
    write_items(builder, entries, &items);
    if (!ld_catalog_hash_items(&items, file->hash, error)) {
        free(file);
        return NULL;
    }
    file->checksum = ld_catalog_checksum(file);
    return file;
}

struct ld_catalog *ld_catalog_builder_finish(const struct ld_catalog_builder *builder,
                                             struct ld_error *error) {
    if (builder->ids.count == 0) {
        ld_error_set(error, LD_INVALID_ARGUMENT, "there are no items; a catalog needs one");
        return NULL;
    }
    struct entry *entries = malloc(builder->ids.count * sizeof *entries);
    if (entries == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    struct ld_catalog_header *file = write_file(builder, entries, error);
    free(entries);
    return file == NULL ? NULL : ld_catalog_adopt(file, error);
}

void ld_catalog_builder_free(struct ld_catalog_builder *builder) {
    free(builder->ids.items);
    free(builder->ends.items);
    free(builder->tokens.items);
    *builder = (struct ld_catalog_builder){0};
}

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
        if (!ld_catalog_builder_add(builder, columns->ids == NULL ? (int64_t)i : columns->ids[i],
                                    tuple, error)) {
            ld_error_prefix(error, "index %zu", i);
            return false;
        }
    }
    return true;
}

struct ld_catalog *ld_catalog_from_columns(const struct ld_catalog_columns *columns,
                                           struct ld_error *error) {
    struct ld_catalog_builder builder = {0};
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
    *columns =
        (struct ld_catalog_columns){{tokens, token_count}, lengths, items->ids, items->count};
    return true;
}
