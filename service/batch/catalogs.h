/* The catalogs that the service holds, found by hash or name.
 *
 * A named one stays until its name is given to another. Any other stays while someone else holds a
 * reference; after that an upload stays while there is room, and a replaced version for some
 * sweeps, so that sequences that fail over from a slower replica still find it. */
#pragma once

#include "base/array.h"
#include "mask/catalog/catalog.h"

#define LD_MAX_UPLOADED_CATALOGS 1024
#define LD_CATALOG_NAME_SIZE 256
#define LD_RETIRED_SWEEPS 120

struct ld_catalog_entry {
    struct ld_catalog *catalog;
    enum {
        LD_CATALOG_NAMED,
        LD_CATALOG_RETIRED,
        LD_CATALOG_UPLOADED,
    } state;
    char name[LD_CATALOG_NAME_SIZE];
    uint64_t last_use;
    unsigned idle_sweeps;
};

/* All zeros is empty. One thread uses it. */
struct ld_catalogs {
    LD_ARRAY(struct ld_catalog_entry) entries;
    uint64_t uses;
};

struct ld_catalog_key {
    bool by_name;
    struct ld_bytes text; /* the hash or the name */
};

void ld_catalogs_free(struct ld_catalogs *catalogs);

/* Gives the name to a catalog, of which it takes a reference, or to none if that is NULL. Returns
 * false, having changed nothing, when memory runs out. */
bool ld_catalogs_name(struct ld_catalogs *catalogs, const char *name, struct ld_catalog *catalog);
/* Drops the replaced versions that nobody has used for LD_RETIRED_SWEEPS calls. */
void ld_catalogs_sweep(struct ld_catalogs *catalogs);

/* Keeps the catalog, or an equal one that it has already, within `room` bytes for all uploads.
 * Returns the one kept, borrowed, or NULL with LD_EXHAUSTED. */
struct ld_catalog *ld_catalogs_keep(struct ld_catalogs *catalogs, struct ld_catalog *catalog,
                                    size_t room, struct ld_error *error);

/* Returns a new reference, or NULL with LD_UNKNOWN_CATALOG. */
struct ld_catalog *ld_catalogs_find(struct ld_catalogs *catalogs, const struct ld_catalog_key *key,
                                    struct ld_error *error);
