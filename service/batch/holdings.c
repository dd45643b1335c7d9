#include "service/batch/holdings.h"

static void add_vocabulary(struct ld_holdings *holdings, struct ld_registry *registry,
                           struct ld_operation *upload) {
    struct ld_vocabulary *kept = ld_registry_pin(registry, upload->vocabulary, &upload->error);
    for (size_t i = 0; i < holdings->vocabularies.count; i++) {
        if (holdings->vocabularies.items[i] == kept) {
            ld_registry_unpin(registry, kept);
            return;
        }
    }
    if (kept != NULL) {
        holdings->vocabularies.items[holdings->vocabularies.count++] = kept;
    }
}

static void add_catalog(struct ld_holdings *holdings, struct ld_registry *registry,
                        struct ld_operation *upload) {
    struct ld_catalog *kept = ld_catalogs_keep(&registry->catalogs, upload->catalog,
                                               ld_registry_upload_room(registry), &upload->error);
    for (size_t i = 0; i < holdings->catalogs.count; i++) {
        if (holdings->catalogs.items[i] == kept) {
            return;
        }
    }
    if (kept != NULL) {
        holdings->catalogs.items[holdings->catalogs.count++] = ld_catalog_retain(kept);
    }
}

void ld_holdings_add(struct ld_holdings *holdings, struct ld_registry *registry,
                     struct ld_operation *upload) {
    if (!LD_ARRAY_RESERVE(&holdings->vocabularies, 1) ||
        !LD_ARRAY_RESERVE(&holdings->catalogs, 1)) {
        ld_out_of_memory(&upload->error);
    } else if (upload->action == LD_ACTION_UPLOAD_CATALOG) {
        add_catalog(holdings, registry, upload);
    } else {
        add_vocabulary(holdings, registry, upload);
    }
}

void ld_holdings_free(struct ld_holdings *holdings, struct ld_registry *registry) {
    for (size_t i = 0; i < holdings->vocabularies.count; i++) {
        ld_registry_unpin(registry, holdings->vocabularies.items[i]);
    }
    for (size_t i = 0; i < holdings->catalogs.count; i++) {
        ld_catalog_release(holdings->catalogs.items[i]);
    }
    free(holdings->vocabularies.items);
    free(holdings->catalogs.items);
}
