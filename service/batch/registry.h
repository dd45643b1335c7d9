/* The vocabularies that the service holds, found by hash, name or bare size. Those that it loaded
 * itself stay. Uploaded ones stay while they are pinned or in use, and then while there is room. */
#pragma once

#include "base/array.h"
#include "mask/vocabulary/vocabulary.h"
#include "service/batch/catalogs.h"

#define LD_MAX_UPLOADS 1024
#define LD_BARE_SIZES 4
#define LD_UPLOAD_MEMORY ((size_t)512 << 20)

struct ld_registry_entry {
    struct ld_vocabulary *vocabulary;
    const char *name; /* borrowed; NULL for an upload */
    size_t pins;
    uint64_t last_use;
};

/* All zeros is an empty registry. One thread uses it. */
struct ld_registry {
    LD_ARRAY(struct ld_registry_entry) entries;
    uint64_t uses;
    size_t upload_memory; /* 0 stands for LD_UPLOAD_MEMORY */
    struct ld_catalogs catalogs;
    /* The bare sizes that were made last, since making one takes time in proportion to it. */
    struct ld_vocabulary *bare[LD_BARE_SIZES];
    size_t bare_count; /* ever made */
};

/* For vocabularies, and as much again for catalogs. */
static inline size_t ld_registry_upload_room(const struct ld_registry *registry) {
    return registry->upload_memory == 0 ? LD_UPLOAD_MEMORY : registry->upload_memory;
}

struct ld_vocabulary_key {
    enum {
        LD_BY_HASH,
        LD_BY_NAME,
        LD_BY_SIZE,
    } by;
    struct ld_bytes text; /* the hash or the name */
    uint32_t size;
};

void ld_registry_free(struct ld_registry *registry);

/* Takes a reference of its own. */
bool ld_registry_name(struct ld_registry *registry, const char *name,
                      struct ld_vocabulary *vocabulary, struct ld_error *error);

/* Keeps the vocabulary, or an equal one that it has already, until as many unpins. Returns the one
 * kept, borrowed, or NULL with LD_EXHAUSTED. */
struct ld_vocabulary *ld_registry_pin(struct ld_registry *registry,
                                      struct ld_vocabulary *vocabulary, struct ld_error *error);
void ld_registry_unpin(struct ld_registry *registry, const struct ld_vocabulary *vocabulary);

/* Returns a new reference, or NULL. */
struct ld_vocabulary *ld_registry_find(struct ld_registry *registry,
                                       const struct ld_vocabulary_key *key, struct ld_error *error);
