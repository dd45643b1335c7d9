#include "service/batch/catalogs.h"

#include <stdio.h>

void ld_catalogs_free(struct ld_catalogs *catalogs) {
    for (size_t i = 0; i < catalogs->entries.count; i++) {
        ld_catalog_release(catalogs->entries.items[i].catalog);
    }
    free(catalogs->entries.items);
}

static struct ld_bytes hash_of(const struct ld_catalog *catalog) {
    return (struct ld_bytes){ld_catalog_facts(catalog)->hash, LD_CATALOG_HASH_SIZE};
}

static bool answers_to(const struct ld_catalog_entry *entry, const struct ld_catalog_key *key) {
    return key->by_name ? entry->state == LD_CATALOG_NAMED && ld_bytes_is(key->text, entry->name)
                        : ld_bytes_equal(key->text, hash_of(entry->catalog));
}

static struct ld_catalog_entry *look_up(struct ld_catalogs *catalogs,
                                        const struct ld_catalog_key *key) {
    for (size_t i = 0; i < catalogs->entries.count; i++) {
        if (answers_to(&catalogs->entries.items[i], key)) {
            return &catalogs->entries.items[i];
        }
    }
    return NULL;
}

static void drop(struct ld_catalogs *catalogs, struct ld_catalog_entry *entry) {
    ld_catalog_release(entry->catalog);
    *entry = catalogs->entries.items[--catalogs->entries.count];
}

bool ld_catalogs_name(struct ld_catalogs *catalogs, const char *name, struct ld_catalog *catalog) {
    if (catalog != NULL && !LD_ARRAY_RESERVE(&catalogs->entries, 1)) {
        return false;
    }
    struct ld_catalog_entry *old =
        look_up(catalogs, &(struct ld_catalog_key){true, ld_bytes_of(name)});
    if (old != NULL && catalog != NULL && ld_bytes_equal(hash_of(old->catalog), hash_of(catalog))) {
        return true;
    }
    if (old != NULL) {
        old->state = LD_CATALOG_RETIRED;
    }
    if (catalog != NULL) {
        struct ld_catalog_entry *entry = &catalogs->entries.items[catalogs->entries.count++];
        *entry = (struct ld_catalog_entry){.catalog = ld_catalog_retain(catalog),
                                           .state = LD_CATALOG_NAMED};
        snprintf(entry->name, sizeof entry->name, "%s", name);
    }
    return true;
}

void ld_catalogs_sweep(struct ld_catalogs *catalogs) {
    for (size_t i = catalogs->entries.count; i-- > 0;) {
        struct ld_catalog_entry *entry = &catalogs->entries.items[i];
        if (entry->state != LD_CATALOG_RETIRED || ld_catalog_is_shared(entry->catalog)) {
            entry->idle_sweeps = 0;
        } else if (++entry->idle_sweeps >= LD_RETIRED_SWEEPS) {
            drop(catalogs, entry);
        }
    }
}

/* Drops the uploads that were used longest ago until one more of `memory` bytes fits. */
static bool make_room(struct ld_catalogs *catalogs, size_t memory, size_t room) {
    while (memory <= room) {
        size_t total = memory;
        size_t uploads = 1;
        struct ld_catalog_entry *oldest = NULL;
        for (size_t i = 0; i < catalogs->entries.count; i++) {
            struct ld_catalog_entry *entry = &catalogs->entries.items[i];
            if (entry->state != LD_CATALOG_UPLOADED) {
                continue;
            }
            total += ld_catalog_facts(entry->catalog)->memory;
            uploads++;
            if (!ld_catalog_is_shared(entry->catalog) &&
                (oldest == NULL || entry->last_use < oldest->last_use)) {
                oldest = entry;
            }
        }
        if (total <= room && uploads <= LD_MAX_UPLOADED_CATALOGS) {
            return true;
        }
        if (oldest == NULL) {
            break;
        }
        drop(catalogs, oldest);
    }
    return false;
}

struct ld_catalog *ld_catalogs_keep(struct ld_catalogs *catalogs, struct ld_catalog *catalog,
                                    size_t room, struct ld_error *error) {
    struct ld_catalog_entry *equal =
        look_up(catalogs, &(struct ld_catalog_key){false, hash_of(catalog)});
    if (equal != NULL) {
        return equal->catalog;
    }
    if (!make_room(catalogs, ld_catalog_facts(catalog)->memory, room) ||
        !LD_ARRAY_PUSH(&catalogs->entries,
                       (struct ld_catalog_entry){.catalog = catalog,
                                                 .state = LD_CATALOG_UPLOADED,
                                                 .last_use = ++catalogs->uses})) {
        ld_error_set(error, LD_EXHAUSTED,
                     "the catalog does not fit beside those that open streams hold; there is room "
                     "for %d uploads in %zu MiB",
                     LD_MAX_UPLOADED_CATALOGS, room >> 20);
        return NULL;
    }
    return ld_catalog_retain(catalog);
}

static void explain_missing(const struct ld_catalogs *catalogs, const struct ld_catalog_key *key,
                            struct ld_error *error) {
    if (!key->by_name) {
        ld_error_set(error, LD_UNKNOWN_CATALOG,
                     "no catalog has that hash; upload it, or start afresh with its name");
        return;
    }
    char names[LD_MESSAGE_SIZE] = "none";
    size_t used = 0;
    for (size_t i = 0; i < catalogs->entries.count && used < sizeof names; i++) {
        const struct ld_catalog_entry *entry = &catalogs->entries.items[i];
        if (entry->state == LD_CATALOG_NAMED) {
            used +=
                (size_t)snprintf(names + used, sizeof names - used, "%s%s", used == 0 ? "" : ", ",
                                 ld_quote(ld_bytes_of(entry->name)).text);
        }
    }
    ld_error_set(error, LD_UNKNOWN_CATALOG,
                 "no catalog is named %s, which takes a sound NAME.catalog in the folder of "
                 "--catalogs, or Local's catalogs=; this service has %s",
                 ld_quote(key->text).text, names);
}

struct ld_catalog *ld_catalogs_find(struct ld_catalogs *catalogs, const struct ld_catalog_key *key,
                                    struct ld_error *error) {
    struct ld_catalog_entry *entry = look_up(catalogs, key);
    if (entry == NULL) {
        explain_missing(catalogs, key, error);
        return NULL;
    }
    entry->last_use = ++catalogs->uses;
    entry->idle_sweeps = 0;
    return ld_catalog_retain(entry->catalog);
}
