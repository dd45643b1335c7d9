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

static bool refuse_offsets(struct ld_level_offsets offsets, const char *tuple, size_t length,
                           struct ld_error *error) {
    return LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "there are %zu offsets, and %s has %zu tokens; give one for each level",
                   offsets.count, tuple, length);
}

static bool check_tuple(struct ld_token_list tuple, struct ld_level_offsets offsets,
                        struct ld_error *error) {
    if (tuple.count == 0 || tuple.count > LD_MAX_TUPLE_LENGTH) {
        return LD_FAIL(error, tuple.count == 0 ? LD_INVALID_ARGUMENT : LD_LIMIT_EXCEEDED,
                       "the item has %zu tokens; it must have from 1 to %d", tuple.count,
                       LD_MAX_TUPLE_LENGTH);
    }
    if (offsets.count > 0 && tuple.count > offsets.count) {
        return refuse_offsets(offsets, "the item", tuple.count, error);
    }
    for (size_t i = 0; i < tuple.count; i++) {
        if (tuple.ids[i] >= LD_MAX_VOCABULARY_SIZE) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT,
                           "the item has token %d; tokens are from 0 to %u", (int32_t)tuple.ids[i],
                           LD_MAX_VOCABULARY_SIZE - 1);
        }
        if (offsets.count > 0 &&
            tuple.ids[i] + (uint32_t)offsets.values[i] >= LD_MAX_VOCABULARY_SIZE) {
            return LD_FAIL(
                error, LD_INVALID_ARGUMENT,
                "the item has %u where the offset is %d; their sum must be a token, from 0 to %u",
                tuple.ids[i], offsets.values[i], LD_MAX_VOCABULARY_SIZE - 1);
        }
    }
    return true;
}

bool ld_catalog_builder_add(struct ld_catalog_builder *builder, int64_t id,
                            struct ld_token_list tuple, struct ld_error *error) {
    if (!check_tuple(tuple, builder->offsets, error)) {
        return false;
    }
    if (builder->ids.count == LD_MAX_CATALOG_ITEMS ||
        builder->tokens.count + tuple.count > LD_MAX_CATALOG_TOKENS) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                       "a catalog holds at most %u items, with %u tokens between them",
                       LD_MAX_CATALOG_ITEMS, LD_MAX_CATALOG_TOKENS);
    }
    if (!LD_ARRAY_RESERVE(&builder->ids, 1) || !LD_ARRAY_RESERVE(&builder->ends, 1) ||
        !LD_ARRAY_RESERVE(&builder->tokens, tuple.count)) {
        return ld_out_of_memory(error);
    }
    for (size_t i = 0; i < tuple.count; i++) {
        uint32_t token =
            tuple.ids[i] + (builder->offsets.count > 0 ? (uint32_t)builder->offsets.values[i] : 0);
        builder->tokens.items[builder->tokens.count++] = token;
        builder->highest_token = token > builder->highest_token ? token : builder->highest_token;
    }
    builder->ids.items[builder->ids.count++] = id;
    builder->ends.items[builder->ends.count++] = (uint32_t)builder->tokens.count;
    builder->longest = tuple.count > builder->longest ? tuple.count : builder->longest;
    return true;
}

bool ld_catalog_builder_add_string(struct ld_catalog_builder *builder, struct ld_bytes id,
                                   struct ld_token_list tuple, struct ld_error *error) {
    ld_buffer *strings = &builder->strings;
    if (!ld_string_id_check(id, error)) {
        return false;
    }
    if (strings->count + id.size + 1 > LD_MAX_STRING_IDS_SIZE) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "a catalog's ids must take less than 4 GiB");
    }
    if (!(LD_ARRAY_RESERVE(strings, id.size + 1) || ld_out_of_memory(error)) ||
        !ld_catalog_builder_add(builder, (int64_t)strings->count, tuple, error)) {
        return false;
    }
    memcpy(strings->items + strings->count, id.data, id.size);
    strings->count += id.size;
    strings->items[strings->count++] = 0;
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
        .version =
            builder->strings.count > 0 ? LD_VERSION_OF_STRING_IDS : LD_VERSION_OF_INTEGER_IDS,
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

/* The ids of `builder` are ranks among its strings, if it has any. */
static struct ld_catalog *write_file(const struct ld_catalog_builder *builder,
                                     struct ld_error *error) {
    struct entry *entries = malloc(builder->ids.count * sizeof *entries);
    if (entries == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    struct ld_catalog_header header = describe(builder, entries, sort_items(builder, entries));
    size_t size = ld_catalog_items_end(&header) + builder->strings.count;
    struct ld_catalog_header *file = ld_catalog_allocate(&header, size, error);
    if (file != NULL) {
        struct ld_items items = ld_catalog_items(file);
        write_items(builder, entries, &items);
        if (builder->strings.count > 0) {
            memcpy(ld_catalog_strings(file, size).text, builder->strings.items,
                   builder->strings.count);
        }
    }
    free(entries);
    if (file == NULL || !ld_catalog_hash(file, size, file->hash, error)) {
        free(file);
        return NULL;
    }
    file->checksum = ld_catalog_checksum(file, size);
    return ld_catalog_adopt(file, size, error);
}

static struct ld_catalog *rank_and_write(const struct ld_catalog_builder *builder,
                                         struct ld_error *error) {
    struct ld_catalog_builder ranked = {
        .ends = builder->ends, .tokens = builder->tokens, .highest_token = builder->highest_token};
    bool has_ranks = (LD_ARRAY_APPEND(&ranked.ids, builder->ids.items, builder->ids.count) &&
                      ld_string_ids_rank((const char *)builder->strings.items, ranked.ids.items,
                                         ranked.ids.count, &ranked.strings)) ||
                     ld_out_of_memory(error);
    struct ld_catalog *catalog = has_ranks ? write_file(&ranked, error) : NULL;
    free(ranked.ids.items);
    free(ranked.strings.items);
    return catalog;
}

struct ld_catalog *ld_catalog_builder_finish(const struct ld_catalog_builder *builder,
                                             struct ld_error *error) {
    if (builder->ids.count == 0) {
        ld_error_set(error, LD_INVALID_ARGUMENT, "there are no items; a catalog needs one");
        return NULL;
    }
    if (builder->offsets.count > builder->longest) {
        refuse_offsets(builder->offsets, "the longest tuple", builder->longest, error);
        return NULL;
    }
    return builder->strings.count > 0 ? rank_and_write(builder, error) : write_file(builder, error);
}

void ld_catalog_builder_free(struct ld_catalog_builder *builder) {
    free(builder->ids.items);
    free(builder->strings.items);
    free(builder->ends.items);
    free(builder->tokens.items);
    *builder = (struct ld_catalog_builder){0};
}
