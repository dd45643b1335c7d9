/* Shared objects, found by key. One that is in use stays; the idle ones stay while everything fits
 * the budget, and the one that has been idle longest goes first. Any thread may call it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/key.h"
#include "base/table.h"

/* The first member of a cached object, and so what the functions here take and return. */
struct ld_entry {
    /* Set by the object's maker. */
    struct ld_key key;
    size_t size;
    void (*destroy)(void *object); /* may release other entries */
    /* Optional: memory that changes while the object is in use, and counts while it is idle. */
    size_t (*idle_size)(const void *object);

    /* Optional: the work that making it took, and the last job that was charged for that. */
    _Atomic uint64_t work;
    _Atomic uint64_t charged_job;

    struct ld_cache *cache;
    atomic_size_t references;
    struct ld_entry *older; /* among the idle */
    struct ld_entry *newer;
};

struct ld_cache {
    pthread_mutex_t lock;
    struct ld_table entries[64]; /* so that a table that grows moves few, and stalls nobody */
    struct ld_entry idle;        /* closes the ring: its `newer` is the oldest */
    size_t budget;
    atomic_size_t size; /* written under the lock */
    uint64_t hits;      /* of ld_cache_find, under the lock */
    uint64_t misses;
};

void ld_cache_init(struct ld_cache *cache, size_t budget);
/* Every reference from outside the cache must have been released. */
void ld_cache_clear(struct ld_cache *cache);

/* Returns a reference, or NULL. */
void *ld_cache_find(struct ld_cache *cache, struct ld_key key);

/* Takes the object and returns a reference: to it, or to the one that another thread gave for the
 * same key meanwhile. Returns NULL when memory runs out. */
void *ld_cache_add(struct ld_cache *cache, struct ld_entry *entry);

/* Whether what is in use is over the budget by itself, so that its users should let go of some. */
static inline bool ld_cache_is_overfull(const struct ld_cache *cache) {
    return atomic_load_explicit(&cache->size, memory_order_relaxed) > cache->budget;
}

static inline void ld_entry_retain(struct ld_entry *entry) {
    atomic_fetch_add_explicit(&entry->references, 1, memory_order_relaxed);
}

void ld_entry_release(struct ld_entry *entry);
