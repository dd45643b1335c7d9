/* The uploads that one stream keeps in the registry until it ends, or lets go of them. */
#pragma once

#include "service/batch/operation.h"

/* All zeros is empty. */
struct ld_pins {
    LD_ARRAY(struct ld_vocabulary *) vocabularies;
    LD_ARRAY(struct ld_catalog *) catalogs;
};

/* Takes in what an upload has made, or fails the upload. */
void ld_pins_add(struct ld_pins *pins, struct ld_registry *registry, struct ld_operation *upload);
/* Lets go of the vocabulary or catalog with that hash, if it has one. */
void ld_pins_remove(struct ld_pins *pins, struct ld_registry *registry, struct ld_bytes hash);
void ld_pins_free(struct ld_pins *pins, struct ld_registry *registry);
