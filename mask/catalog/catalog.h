/* A set of items, each an id and a short tuple of tokens. Several items may share a tuple, and an
 * id may have several tuples. A catalog never changes, so any thread may read it.
 *
 * docs/guides/catalogs.md gives the format of its file. */
#pragma once

#include "base/error.h"

#define LD_CATALOG_HASH_SIZE 32
#define LD_MAX_CATALOG_ITEMS (1u << 28)
#define LD_MAX_UPLOADED_ITEMS (1u << 22) /* in a catalog that a client sends */
#define LD_MAX_CATALOG_TOKENS (1u << 31) /* in all tuples together */
#define LD_MAX_TUPLE_LENGTH 1024
#define LD_MAX_TUPLE_SHARERS 65536
#define LD_MAX_SHARERS_SIZE (1u << 20) /* of their ids together, if those are strings */

struct ld_catalog_facts {
    uint8_t hash[LD_CATALOG_HASH_SIZE]; /* SHA-256 of the items, however they were given */
    uint32_t version;                   /* of the file's format */
    uint32_t item_count;
    uint32_t tuple_count; /* of distinct ones */
    uint32_t shortest;
    uint32_t longest;
    uint32_t token_bound; /* one more than the highest token */
    bool has_prefixes;    /* some tuple begins another */
    bool has_string_ids;
    size_t memory;
};

struct ld_catalog;

/* Both return one reference, or NULL with an error that names the cause. They check the checksum,
 * and all that a reader relies on to stay in bounds.
 *
 * The catalog has its own copy of the bytes: a mapped file that someone overwrote in place would
 * change under its readers, or kill them with SIGBUS. */
struct ld_catalog *ld_catalog_parse(struct ld_bytes file, struct ld_error *error);
struct ld_catalog *ld_catalog_load(const char *path, struct ld_error *error);

/* Checks what only a forged checksum can hide, and what takes longer than loading: the content's
 * hash, and the order by id. */
bool ld_catalog_audit(const struct ld_catalog *catalog, struct ld_error *error);

struct ld_catalog *ld_catalog_retain(struct ld_catalog *catalog);
/* Takes NULL too. */
void ld_catalog_release(struct ld_catalog *catalog);
/* Whether anyone but the caller holds a reference. */
bool ld_catalog_is_shared(const struct ld_catalog *catalog);

const struct ld_catalog_facts *ld_catalog_facts(const struct ld_catalog *catalog);
/* Whether any id has several tuples. It looks at every item. */
bool ld_catalog_repeats_an_id(const struct ld_catalog *catalog);
/* The bytes of its file. */
struct ld_bytes ld_catalog_file(const struct ld_catalog *catalog);
