#include "service/batch/pins.h"

static void add_vocabulary(struct ld_pins *pins, struct ld_registry *registry,
                           struct ld_operation *upload) {
    struct ld_vocabulary *kept = ld_registry_pin(registry, upload->vocabulary, &upload->error);
    for (size_t i = 0; i < pins->vocabularies.count; i++) {
        if (pins->vocabularies.items[i] == kept) {
            ld_registry_unpin(registry, kept);
            return;
        }
    }
    if (kept != NULL) {
        pins->vocabularies.items[pins->vocabularies.count++] = kept;
    }
}

static void add_catalog(struct ld_pins *pins, struct ld_registry *registry,
                        struct ld_operation *upload) {
    struct ld_catalog *kept = ld_catalogs_keep(&registry->catalogs, upload->catalog,
                                               ld_registry_upload_room(registry), &upload->error);
    for (size_t i = 0; i < pins->catalogs.count; i++) {
        if (pins->catalogs.items[i] == kept) {
            return;
        }
    }
    if (kept != NULL) {
        pins->catalogs.items[pins->catalogs.count++] = ld_catalog_retain(kept);
    }
}

void ld_pins_add(struct ld_pins *pins, struct ld_registry *registry, struct ld_operation *upload) {
    if (!LD_ARRAY_RESERVE(&pins->vocabularies, 1) || !LD_ARRAY_RESERVE(&pins->catalogs, 1)) {
        ld_out_of_memory(&upload->error);
    } else if (upload->action == LD_ACTION_UPLOAD_CATALOG) {
        add_catalog(pins, registry, upload);
    } else {
        add_vocabulary(pins, registry, upload);
    }
}

void ld_pins_remove(struct ld_pins *pins, struct ld_registry *registry, struct ld_bytes hash) {
    for (size_t i = pins->vocabularies.count; i-- > 0;) {
        struct ld_vocabulary **each = &pins->vocabularies.items[i];
        struct ld_bytes own = {ld_vocabulary_hash(*each), LD_VOCABULARY_HASH_SIZE};
        if (ld_bytes_equal(own, hash)) {
            ld_registry_unpin(registry, *each);
            *each = pins->vocabularies.items[--pins->vocabularies.count];
        }
    }
    for (size_t i = pins->catalogs.count; i-- > 0;) {
        struct ld_catalog **each = &pins->catalogs.items[i];
        struct ld_bytes own = {ld_catalog_facts(*each)->hash, LD_CATALOG_HASH_SIZE};
        if (ld_bytes_equal(own, hash)) {
            ld_catalog_release(*each);
            *each = pins->catalogs.items[--pins->catalogs.count];
        }
    }
}

void ld_pins_free(struct ld_pins *pins, struct ld_registry *registry) {
    for (size_t i = 0; i < pins->vocabularies.count; i++) {
        ld_registry_unpin(registry, pins->vocabularies.items[i]);
    }
    for (size_t i = 0; i < pins->catalogs.count; i++) {
        ld_catalog_release(pins->catalogs.items[i]);
    }
    free(pins->vocabularies.items);
    free(pins->catalogs.items);
}
