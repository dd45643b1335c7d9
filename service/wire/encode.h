/* Builds the protocol's replies. They lie in the arena and borrow from what they report, and are
 * NULL when memory runs out. */
#pragma once

#include "logitd/v1/sampler.pb-c.h"
#include "service/batch/scheduler.h"

const ProtobufCMessage *ld_encode_stream_response(const struct ld_reply *reply,
                                                  struct ld_arena *arena);
const ProtobufCMessage *ld_encode_sample_response(const struct ld_request *request,
                                                  struct ld_arena *arena);
Logitd__V1__VocabularyInfo *ld_encode_vocabulary(const struct ld_vocabulary *vocabulary,
                                                 struct ld_arena *arena);

/* Is false when memory runs out. */
bool ld_encode_named_catalogs(const struct ld_catalogs *catalogs,
                              Logitd__V1__GetInfoResponse *response, struct ld_arena *arena);
