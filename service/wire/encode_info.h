/* What a service says of itself. */
#pragma once

#include "logitd/v1/sampler.pb-c.h"
#include "sampling/cpu/simd.h"
#include "service/batch/request.h"

struct ld_service_info {
    const struct ld_registry *registry;
    enum ld_simd simd;
    unsigned threads;
    size_t message_size;
};

/* The reply lies in the arena and borrows from the registry. It is NULL when memory runs out. */
const ProtobufCMessage *ld_encode_info(const struct ld_service_info *info, struct ld_arena *arena);
