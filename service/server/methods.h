/* The RPCs that the server answers. */
#pragma once

#include "service/server/call.h"

/* Each list ends with an entry of zeros. */
extern const struct ld_method ld_sampler_methods[];
extern const struct ld_method ld_health_methods[];
extern const struct ld_method ld_reflection_methods[];

/* For a method that answers without the scheduler. Returns the request's message, or NULL having
 * failed the call. */
void *ld_method_unpack(struct ld_call *call, struct ld_request *request,
                       const ProtobufCMessageDescriptor *type);
