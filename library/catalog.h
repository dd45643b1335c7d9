/* A caller's handle on a catalog. Its fields never change, so any threads may share it. */
#pragma once

#include <logitd/logitd.h>
#include <stdatomic.h>

#include "sequence/rules.h"

struct logitd_catalog {
    atomic_size_t references;
    struct ld_catalog *items; /* NULL for a catalog that only a service has */
    char name[];              /* there; otherwise empty */
};

/* Takes the options' catalog and lists of items. The result borrows from them and the arena. */
bool ld_take_catalog(const logitd_options *options, struct ld_sequence_options *taken,
                     struct ld_arena *arena, struct ld_error *error);
