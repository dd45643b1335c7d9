#include "service/batch/registry.h"

#include <stdio.h>

void ld_registry_free(struct ld_registry *registry) {
    for (size_t i = 0; i < registry->entries.count; i++) {
        ld_vocabulary_release(registry->entries.items[i].vocabulary);
    }
    for (size_t i = 0; i < LD_BARE_SIZES; i++) {
        ld_vocabulary_release(registry->bare[i]);
    }
    free(registry->entries.items);
    ld_catalogs_free(&registry->catalogs);
}

static struct ld_bytes hash_of(const struct ld_vocabulary *vocabulary) {
    return (struct ld_bytes){ld_vocabulary_hash(vocabulary), LD_VOCABULARY_HASH_SIZE};
}

static struct ld_registry_entry *look_up(struct ld_registry *registry,
                                         const struct ld_vocabulary_key *key) {
    for (size_t i = 0; i < registry->entries.count; i++) {
        struct ld_registry_entry *entry = &registry->entries.items[i];
        if (key->by == LD_BY_HASH ? ld_bytes_equal(key->text, hash_of(entry->vocabulary))
                                  : entry->name != NULL && ld_bytes_is(key->text, entry->name)) {
            entry->last_use = ++registry->uses;
            return entry;
        }
    }
    return NULL;
}

static struct ld_registry_entry *equal_entry(struct ld_registry *registry,
                                             const struct ld_vocabulary *vocabulary) {
    return look_up(registry, &(struct ld_vocabulary_key){LD_BY_HASH, hash_of(vocabulary), 0});
}

static struct ld_registry_entry *add(struct ld_registry *registry, const char *name,
                                     struct ld_vocabulary *vocabulary, struct ld_error *error) {
    if (!LD_ARRAY_RESERVE(&registry->entries, 1)) {
        ld_out_of_memory(error);
        return NULL;
    }
    struct ld_registry_entry *entry = &registry->entries.items[registry->entries.count++];
    *entry = (struct ld_registry_entry){
        .vocabulary = ld_vocabulary_retain(vocabulary), .name = name, .last_use = ++registry->uses};
    return entry;
}

bool ld_registry_name(struct ld_registry *registry, const char *name,
                      struct ld_vocabulary *vocabulary, struct ld_error *error) {
    if (look_up(registry, &(struct ld_vocabulary_key){LD_BY_NAME, ld_bytes_of(name), 0}) != NULL) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "another vocabulary has this name");
    }
    return add(registry, name, vocabulary, error) != NULL;
}

/* Drops the uploads that were used longest ago until one more of `memory` bytes fits. */
static bool make_room(struct ld_registry *registry, size_t memory, struct ld_error *error) {
    size_t room = ld_registry_upload_room(registry);
    for (;;) {
        size_t total = memory;
        size_t uploads = 1;
        struct ld_registry_entry *oldest = NULL;
        for (size_t i = 0; i < registry->entries.count; i++) {
            struct ld_registry_entry *entry = &registry->entries.items[i];
            if (entry->name != NULL) {
                continue;
            }
            total += ld_vocabulary_memory(entry->vocabulary);
            uploads++;
            if (entry->pins == 0 && !ld_vocabulary_is_shared(entry->vocabulary) &&
                (oldest == NULL || entry->last_use < oldest->last_use)) {
                oldest = entry;
            }
        }
        if (total <= room && uploads <= LD_MAX_UPLOADS) {
            return true;
        }
        if (oldest == NULL) {
            return LD_FAIL(error, LD_EXHAUSTED,
                           "open streams hold all the room for uploaded vocabularies, which is %d "
                           "of them in %zu MiB",
                           LD_MAX_UPLOADS, room >> 20);
        }
        ld_vocabulary_release(oldest->vocabulary);
        *oldest = registry->entries.items[--registry->entries.count];
    }
}

struct ld_vocabulary *ld_registry_pin(struct ld_registry *registry,
                                      struct ld_vocabulary *vocabulary, struct ld_error *error) {
    struct ld_registry_entry *entry = equal_entry(registry, vocabulary);
    if (entry == NULL && make_room(registry, ld_vocabulary_memory(vocabulary), error)) {
        entry = add(registry, NULL, vocabulary, error);
    }
    if (entry == NULL) {
        return NULL;
    }
    entry->pins++;
    return entry->vocabulary;
}

void ld_registry_unpin(struct ld_registry *registry, const struct ld_vocabulary *vocabulary) {
    equal_entry(registry, vocabulary)->pins--;
}

static void explain_missing(const struct ld_registry *registry, const struct ld_vocabulary_key *key,
                            struct ld_error *error) {
    if (key->by == LD_BY_HASH) {
        ld_error_set(error, LD_UNKNOWN_VOCABULARY,
                     "no vocabulary has that hash; upload it, and open again");
        return;
    }
    char names[LD_MESSAGE_SIZE] = "none";
    size_t used = 0;
    for (size_t i = 0; i < registry->entries.count && used < sizeof names; i++) {
        const char *name = registry->entries.items[i].name;
        if (name != NULL) {
            used += (size_t)snprintf(names + used, sizeof names - used, "%s%s",
                                     used == 0 ? "" : ", ", ld_quote(ld_bytes_of(name)).text);
        }
    }
    ld_error_set(error, LD_UNKNOWN_VOCABULARY, "no vocabulary is named %s; this service has %s",
                 ld_quote(key->text).text, names);
}

static struct ld_vocabulary *find_bare(struct ld_registry *registry, uint32_t size,
                                       struct ld_error *error) {
    for (size_t i = 0; i < LD_BARE_SIZES; i++) {
        if (registry->bare[i] != NULL && ld_vocabulary_size(registry->bare[i]) == size) {
            return ld_vocabulary_retain(registry->bare[i]);
        }
    }
    struct ld_vocabulary *made =
        ld_vocabulary_bare(&(struct ld_vocabulary_options){.size = size}, error);
    if (made != NULL) {
        struct ld_vocabulary **oldest = &registry->bare[registry->bare_count++ % LD_BARE_SIZES];
        ld_vocabulary_release(*oldest);
        *oldest = ld_vocabulary_retain(made);
    }
    return made;
}

struct ld_vocabulary *ld_registry_find(struct ld_registry *registry,
                                       const struct ld_vocabulary_key *key,
                                       struct ld_error *error) {
    if (key->by == LD_BY_SIZE) {
        return find_bare(registry, key->size, error);
    }
    struct ld_registry_entry *entry = look_up(registry, key);
    if (entry == NULL) {
        explain_missing(registry, key, error);
        return NULL;
    }
    return ld_vocabulary_retain(entry->vocabulary);
}
