/* A caller's handle on a vocabulary. Its fields never change, so any threads may share it. */
#pragma once

#include <logitd/logitd.h>

#include "mask/compiler.h"

struct logitd_vocabulary {
    atomic_size_t references;
    uint32_t size;
    uint8_t hash[LD_VOCABULARY_HASH_SIZE];
    /* Both are NULL for a vocabulary that only a service has. */
    struct ld_vocabulary *tokens;
    struct ld_compiler *compiler;
};
