/* A caller's handle on a catalog. Its fields never change, so any threads may share it. */
#pragma once

#include <logitd/logitd.h>
#include <stdatomic.h>

#include "mask/catalog/catalog.h"

struct logitd_catalog {
    atomic_size_t references;
    struct ld_catalog *items; /* NULL for a catalog that only a service has */
    char name[];              /* there; otherwise empty */
};
