/* Nothing in a file is believed until it has been checked here. */
#include "base/bitset.h"
#include "mask/catalog/layout.h"
#include "mask/vocabulary/vocabulary.h"

static bool damaged(const char *fault, struct ld_error *error) {
    return LD_FAIL(error, LD_INVALID_ARGUMENT, "the catalog is damaged: %s", fault);
}

static bool counts_agree(const struct ld_catalog_header *header) {
    return (header->token_size == sizeof(uint16_t) || header->token_size == sizeof(uint32_t)) &&
           header->item_count > 0 && header->item_count <= LD_MAX_CATALOG_ITEMS &&
           header->token_count <= LD_MAX_CATALOG_TOKENS && header->length <= LD_MAX_TUPLE_LENGTH &&
           (header->length == 0 ||
            header->token_count == (uint64_t)header->length * header->item_count);
}

bool ld_catalog_check_header(const struct ld_catalog_header *start, size_t size,
                             struct ld_error *error) {
    if (memcmp(start->magic, LD_CATALOG_MAGIC, sizeof start->magic) != 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "it is not a catalog; make one with logitd catalog build");
    }
    if (size < sizeof *start) {
        return damaged("it ends within its header", error);
    }
    if (start->version < LD_VERSION_OF_INTEGER_IDS || start->version > LD_VERSION_OF_STRING_IDS) {
        return LD_FAIL(error, LD_UNSUPPORTED,
                       "the catalog has format version %u; this release reads 1 to %d",
                       start->version, LD_VERSION_OF_STRING_IDS);
    }
    if (!counts_agree(start)) {
        return damaged("the counts in its header are impossible", error);
    }
    bool has_strings = start->version == LD_VERSION_OF_STRING_IDS;
    size_t least = ld_catalog_items_end(start) + has_strings;
    size_t most = ld_catalog_items_end(start) + (has_strings ? LD_MAX_STRING_IDS_SIZE : 0);
    return (least <= size && size <= most) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "the catalog is damaged: it has %zu bytes, and its header calls for at %s %zu",
                   size, size < least ? "least" : "most", size < least ? least : most);
}

static bool check_lengths(struct ld_catalog *catalog, struct ld_error *error) {
    const struct ld_items *items = &catalog->items;
    struct ld_catalog_facts *facts = &catalog->facts;
    facts->shortest = facts->longest = ld_tuple_of(items, 0).length;
    if (items->starts == NULL) {
        return true;
    }
    for (uint32_t item = 1; item < items->count; item++) {
        uint32_t length = ld_tuple_of(items, item).length;
        facts->shortest = length < facts->shortest ? length : facts->shortest;
        facts->longest = length > facts->longest ? length : facts->longest;
        if (items->starts[item] > catalog->file->token_count) {
            return damaged("a tuple starts past its tokens", error);
        }
    }
    return (items->starts[0] == 0 && items->starts[items->count] == catalog->file->token_count &&
            facts->shortest > 0 && facts->longest <= LD_MAX_TUPLE_LENGTH) ||
           damaged("a tuple's length is impossible", error);
}

static uint32_t highest_of(const uint32_t *numbers, size_t count) {
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        highest = numbers[i] > highest ? numbers[i] : highest;
    }
    return highest;
}

/* A byte for each token is several times quicker to set than a bit. */
static bool check_tokens(struct ld_catalog *catalog, struct ld_error *error) {
    const struct ld_items items = catalog->items;
    size_t count = catalog->file->token_count;
    uint32_t highest = items.wide_tokens ? highest_of(items.tokens, count) : UINT16_MAX;
    if (highest >= LD_MAX_VOCABULARY_SIZE) {
        return damaged("a token is beyond any vocabulary", error);
    }
    bool *seen = calloc(highest + 1, sizeof *seen);
    catalog->used_tokens = calloc(ld_bitset_words(highest + 1), sizeof(uint32_t));
    bool allocated = seen != NULL && catalog->used_tokens != NULL;
    for (size_t i = 0; allocated && i < count; i++) {
        seen[ld_token_at(&items, i)] = true;
    }
    for (uint32_t token = 0; allocated && token <= highest; token++) {
        if (seen[token]) {
            ld_bitset_add(catalog->used_tokens, token);
            catalog->facts.token_bound = token + 1;
        }
    }
    free(seen);
    return allocated || ld_out_of_memory(error);
}

/* The first difference between two tuples' tokens, or 0 where one begins the other. It reads them
 * backwards and without a branch, since the place to stop could not be predicted. */
static int32_t first_difference(const struct ld_items *items, struct ld_tuple a,
                                struct ld_tuple b) {
    int32_t first = 0;
    for (uint32_t i = a.length < b.length ? a.length : b.length; i-- > 0;) {
        int32_t difference =
            (int32_t)ld_token_at(items, b.start + i) - (int32_t)ld_token_at(items, a.start + i);
        first = difference + first * (difference == 0);
    }
    return first;
}

static bool check_order(struct ld_catalog *catalog, struct ld_error *error) {
    const struct ld_items items = catalog->items;
    uint32_t repeats = 0;
    uint32_t first_sharer = 0;
    for (uint32_t item = 1; item < items.count; item++) {
        struct ld_tuple before = ld_tuple_of(&items, item - 1);
        struct ld_tuple after = ld_tuple_of(&items, item);
        int32_t rise = first_difference(&items, before, after);
        if (rise == 0 && before.length != after.length) {
            rise = (int32_t)after.length - (int32_t)before.length;
            catalog->facts.has_prefixes = true;
        }
        if (rise > 0) {
            first_sharer = item;
        } else if (rise < 0 || items.ids[item - 1] >= items.ids[item]) {
            return damaged("its items are out of order", error);
        } else if (item - first_sharer >= LD_MAX_TUPLE_SHARERS) {
            return LD_FAIL(
                error, LD_LIMIT_EXCEEDED,
                "more than %u items, which is the limit, share a tuple that starts with token %u",
                LD_MAX_TUPLE_SHARERS, ld_token_at(&items, after.start));
        } else {
            repeats++;
        }
    }
    catalog->facts.tuple_count = items.count - repeats;
    return true;
}

static bool share_tuple(const struct ld_items *items, uint32_t a, uint32_t b) {
    uint32_t length = ld_tuple_of(items, a).length;
    return ld_tuple_of(items, b).length == length && ld_shared_length(items, a, b) == length;
}

/* A result lists all the ids that share its tuple, so their size is bounded. */
static bool check_string_ids(struct ld_catalog *catalog, struct ld_error *error) {
    const struct ld_items *items = &catalog->items;
    if (!ld_string_ids_index(&catalog->strings, error)) {
        return false;
    }
    size_t shared_size = 0;
    for (uint32_t item = 0; item < items->count; item++) {
        if ((uint64_t)items->ids[item] >= catalog->strings.starts.count) {
            return damaged("an item names an id that it lacks", error);
        }
        if (item == 0 || !share_tuple(items, item - 1, item)) {
            shared_size = 0;
            continue;
        }
        if (shared_size == 0) {
            shared_size = strlen(ld_string_id_at(&catalog->strings, items->ids[item - 1]));
        }
        struct ld_bytes id = ld_bytes_of(ld_string_id_at(&catalog->strings, items->ids[item]));
        shared_size += id.size;
        if (shared_size > LD_MAX_SHARERS_SIZE) {
            return LD_FAIL(error, LD_LIMIT_EXCEEDED,
                           "the ids that share the tuple of item %s pass the limit of %u bytes",
                           ld_quote(id).text, LD_MAX_SHARERS_SIZE);
        }
    }
    return true;
}

bool ld_catalog_check_items(struct ld_catalog *catalog, struct ld_error *error) {
    const struct ld_items *items = &catalog->items;
    if (ld_catalog_checksum(catalog->file, catalog->file_size) != catalog->file->checksum) {
        return damaged("its checksum is wrong", error);
    }
    if (highest_of(items->by_id, items->count) >= items->count) {
        return damaged("its order by id names an item that it lacks", error);
    }
    catalog->facts.version = catalog->file->version;
    catalog->facts.has_string_ids = catalog->strings.size > 0;
    catalog->facts.item_count = items->count;
    memcpy(catalog->facts.hash, catalog->file->hash, LD_CATALOG_HASH_SIZE);
    return check_lengths(catalog, error) && check_tokens(catalog, error) &&
           check_order(catalog, error) &&
           (!catalog->facts.has_string_ids || check_string_ids(catalog, error));
}

bool ld_catalog_audit(const struct ld_catalog *catalog, struct ld_error *error) {
    const struct ld_items *items = &catalog->items;
    for (uint32_t i = 1; i < items->count; i++) {
        uint32_t before = items->by_id[i - 1];
        uint32_t after = items->by_id[i];
        if (items->ids[before] > items->ids[after] ||
            (items->ids[before] == items->ids[after] && before >= after)) {
            return damaged("its order by id is wrong", error);
        }
    }
    uint8_t hash[LD_CATALOG_HASH_SIZE];
    return ld_catalog_hash(catalog->file, catalog->file_size, hash, error) &&
           (memcmp(hash, catalog->facts.hash, sizeof hash) == 0 ||
            damaged("its hash is not that of its items", error));
}
