/* How a catalog lies in its file and in memory.
 *
 * The items are sorted by tuple, so those that share a prefix are a run, and the file needs no
 * trie: a step is a search within a run. Only long runs, whose next tokens would be slow to
 * collect, have a stored mask. Those are made while loading, so they are no part of the format.
 * Each is a bitset, or a list where that is shorter.
 *
 * In the file, numbers are little-endian and nothing is padded. Every later release reads versions
 * 1 and 2. After the header come these arrays, for n items:
 *
 *     8 n          the items' signed ids; in version 2, the places of their strings, from 0
 *     4 n          the items' indexes, in order of id and then of index
 *     4 (n + 1)    only if lengths differ: where each tuple starts, and where the last ends
 *     2 or 4 each  the tokens, with any offsets added; 4 if any is above 65,535
 *     the rest     only in version 2: the distinct ids, ascending, each followed by a zero byte
 *
 * Items are distinct, and sorted by tuple and then by id; a tuple comes before those that it
 * begins. The header's hash is SHA-256 over each item in turn: its id in 8 bytes, its length in 4,
 * and each token in 4. In version 2 the strings follow, as they lie in the file. */
#pragma once

#include <stdatomic.h>

#include "base/array.h"
#include "base/table.h"
#include "mask/catalog/catalog.h"
#include "mask/catalog/string_ids.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the file's numbers are read in place");

#define LD_CATALOG_MAGIC "LOGITDCT"
/* The most items in a run that has no stored mask. */
#define LD_SHORT_RUN 32

/* A file has the lowest version that can hold its items, so that older releases can read it. */
enum {
    LD_VERSION_OF_INTEGER_IDS = 1,
    LD_VERSION_OF_STRING_IDS = 2,
};

struct ld_catalog_header {
    char magic[8];
    uint64_t checksum; /* XXH3-64 of all that follows it */
    uint32_t version;
    uint32_t token_size; /* 2 or 4 bytes */
    uint32_t item_count;
    uint32_t length; /* of every tuple, or 0 where they differ */
    uint64_t token_count;
    uint8_t hash[LD_CATALOG_HASH_SIZE];
};

/* The arrays after the header, in order. An item's index is its place in them. */
struct ld_items {
    int64_t *ids;     /* or their ranks, where they are strings */
    uint32_t *by_id;  /* the indexes, in order of id */
    uint32_t *starts; /* of each tuple, and the end of the last; NULL where lengths are equal */
    void *tokens;
    uint32_t count;
    uint32_t length;
    bool wide_tokens;
};

/* The items from `first` up to `end`: all that share some prefix of `depth` tokens. */
struct ld_run {
    uint32_t first;
    uint32_t end;
    uint32_t depth;
};

struct ld_stored_mask {
    struct ld_run run;
    uint32_t count; /* of tokens */
    size_t offset;  /* among the words */
};

/* Those of all long runs. */
struct ld_stored_masks {
    uint32_t token_bound;
    LD_ARRAY(struct ld_stored_mask) all; /* by depth, then by first item */
    LD_ARRAY(uint32_t) words;
    struct ld_table of_run;
};

struct ld_catalog {
    atomic_size_t references;
    struct ld_catalog_header *file;
    size_t file_size;
    struct ld_items items;
    struct ld_string_ids strings;
    struct ld_catalog_facts facts;
    uint32_t *used_tokens; /* a bitset up to the token bound */
    struct ld_stored_masks masks;
};

struct ld_tuple {
    size_t start;
    uint32_t length;
};

static inline struct ld_tuple ld_tuple_of(const struct ld_items *items, uint32_t item) {
    if (items->starts == NULL) {
        return (struct ld_tuple){(size_t)item * items->length, items->length};
    }
    return (struct ld_tuple){items->starts[item], items->starts[item + 1] - items->starts[item]};
}

static inline uint32_t ld_token_at(const struct ld_items *items, size_t index) {
    return items->wide_tokens ? ((const uint32_t *)items->tokens)[index]
                              : ((const uint16_t *)items->tokens)[index];
}

#define LD_TUPLE_ENDED (-1)

/* The item's token after `depth` others, or LD_TUPLE_ENDED. This ascends within a run. */
static inline int32_t ld_next_token(const struct ld_items *items, uint32_t item, uint32_t depth) {
    struct ld_tuple tuple = ld_tuple_of(items, item);
    return depth < tuple.length ? (int32_t)ld_token_at(items, tuple.start + depth) : LD_TUPLE_ENDED;
}

static inline uint32_t ld_shared_length(const struct ld_items *items, uint32_t a, uint32_t b) {
    struct ld_tuple first = ld_tuple_of(items, a);
    struct ld_tuple second = ld_tuple_of(items, b);
    uint32_t most = first.length < second.length ? first.length : second.length;
    uint32_t shared = 0;
    while (shared < most &&
           ld_token_at(items, first.start + shared) == ld_token_at(items, second.start + shared)) {
        shared++;
    }
    return shared;
}

/* A stored mask is a bitset up to the token bound where that is no longer than the list of ids. */
static inline bool ld_mask_is_bitset(const struct ld_stored_masks *masks, uint32_t count) {
    return count > LD_SHORT_RUN && (uint64_t)count * 32 >= masks->token_bound;
}

/* format.c. The header's counts must be within the limits, and `size` is the file's. */
size_t ld_catalog_items_end(const struct ld_catalog_header *header);
struct ld_items ld_catalog_items(struct ld_catalog_header *file);
/* All that follows the items, as yet without an index. */
struct ld_string_ids ld_catalog_strings(struct ld_catalog_header *file, size_t size);
uint64_t ld_catalog_checksum(const struct ld_catalog_header *file, size_t size);
bool ld_catalog_hash(struct ld_catalog_header *file, size_t size, uint8_t *hash,
                     struct ld_error *error);

/* check.c. `start` is the first bytes of a file of `size` bytes, and zeros past its end. */
bool ld_catalog_check_header(const struct ld_catalog_header *start, size_t size,
                             struct ld_error *error);
/* Finds the facts and the used tokens on the way. */
bool ld_catalog_check_items(struct ld_catalog *catalog, struct ld_error *error);

/* masks.c. The masks must be freed either way. */
bool ld_stored_masks_init(struct ld_stored_masks *masks, const struct ld_items *items,
                          uint32_t token_bound, struct ld_error *error);
void ld_stored_masks_free(struct ld_stored_masks *masks);
size_t ld_stored_masks_memory(const struct ld_stored_masks *masks);
/* Of a run that is not short. */
const struct ld_stored_mask *ld_stored_mask_of(const struct ld_stored_masks *masks,
                                               struct ld_run run);

/* catalog.c. Room for a file of `size` bytes, starting with this header, or NULL. */
struct ld_catalog_header *ld_catalog_allocate(const struct ld_catalog_header *header, size_t size,
                                              struct ld_error *error);
/* Takes a whole file from ld_catalog_allocate, even when it fails. */
struct ld_catalog *ld_catalog_adopt(struct ld_catalog_header *file, size_t size,
                                    struct ld_error *error);
