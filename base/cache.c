/* A count of references reaches or leaves zero only under the lock, so a lookup never races with
 * an eviction. Objects are destroyed outside it. */
#include "base/cache.h"

#include "base/array.h"

void ld_cache_init(struct ld_cache *cache, size_t budget) {
    *cache = (struct ld_cache){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .idle = {.older = &cache->idle, .newer = &cache->idle},
        .budget = budget,
    };
}

static struct ld_table *table_of(struct ld_cache *cache, struct ld_key key) {
    return &cache->entries[key.words[1] % LD_COUNT_OF(cache->entries)];
}

static void resize(struct ld_cache *cache, size_t added, size_t removed) {
    size_t size = atomic_load_explicit(&cache->size, memory_order_relaxed);
    atomic_store_explicit(&cache->size, size + added - removed, memory_order_relaxed);
}

static size_t idle_size(const struct ld_entry *entry) {
    return entry->idle_size == NULL ? 0 : entry->idle_size(entry);
}

static void join_idle(struct ld_cache *cache, struct ld_entry *entry) {
    entry->older = cache->idle.older;
    entry->newer = &cache->idle;
    entry->older->newer = entry;
    cache->idle.older = entry;
    resize(cache, idle_size(entry), 0);
}

static void leave_idle(struct ld_cache *cache, struct ld_entry *entry) {
    entry->older->newer = entry->newer;
    entry->newer->older = entry->older;
    resize(cache, 0, idle_size(entry));
}

static void unlist(struct ld_cache *cache, struct ld_entry *entry) {
    ld_table_remove(table_of(cache, entry->key), entry->key.words[0], (uintptr_t)entry);
    resize(cache, 0, entry->size);
}

static void evict_and_unlock(struct ld_cache *cache) {
    struct ld_entry *evicted = NULL;
    while (ld_cache_is_overfull(cache) && cache->idle.newer != &cache->idle) {
        struct ld_entry *oldest = cache->idle.newer;
        leave_idle(cache, oldest);
        unlist(cache, oldest);
        oldest->older = evicted;
        evicted = oldest;
    }
    pthread_mutex_unlock(&cache->lock);
    while (evicted != NULL) {
        struct ld_entry *next = evicted->older;
        evicted->destroy(evicted);
        evicted = next;
    }
}

void ld_cache_clear(struct ld_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    cache->budget = 0;
    evict_and_unlock(cache);
    for (size_t i = 0; i < LD_COUNT_OF(cache->entries); i++) {
        ld_table_free(&cache->entries[i]);
    }
    pthread_mutex_destroy(&cache->lock);
}

static struct ld_entry *find(struct ld_cache *cache, struct ld_key key) {
    const struct ld_table *table = table_of(cache, key);
    struct ld_probe probe = ld_table_probe(table, key.words[0]);
    while (ld_table_next(table, &probe)) {
        struct ld_entry *entry = ld_probe_pointer(&probe);
        if (ld_key_equal(entry->key, key)) {
            if (atomic_fetch_add_explicit(&entry->references, 1, memory_order_relaxed) == 0) {
                leave_idle(cache, entry);
            }
            return entry;
        }
    }
    return NULL;
}

void *ld_cache_find(struct ld_cache *cache, struct ld_key key) {
    pthread_mutex_lock(&cache->lock);
    struct ld_entry *entry = find(cache, key);
    cache->hits += entry != NULL;
    cache->misses += entry == NULL;
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

void *ld_cache_add(struct ld_cache *cache, struct ld_entry *entry) {
    entry->cache = cache;
    atomic_init(&entry->references, 1);
    pthread_mutex_lock(&cache->lock);
    struct ld_entry *kept = find(cache, entry->key);
    if (kept == NULL &&
        ld_table_insert(table_of(cache, entry->key), entry->key.words[0], (uintptr_t)entry)) {
        resize(cache, entry->size, 0);
        kept = entry;
    }
    evict_and_unlock(cache);
    if (kept != entry) {
        entry->destroy(entry);
    }
    return kept;
}

void ld_entry_release(struct ld_entry *entry) {
    size_t count = atomic_load_explicit(&entry->references, memory_order_relaxed);
    while (count > 1) {
        if (atomic_compare_exchange_weak(&entry->references, &count, count - 1)) {
            return;
        }
    }
    struct ld_cache *cache = entry->cache;
    pthread_mutex_lock(&cache->lock);
    if (atomic_fetch_sub(&entry->references, 1) == 1) {
        join_idle(cache, entry);
    }
    evict_and_unlock(cache);
}
