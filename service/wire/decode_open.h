/* From the protocol's description of a sequence or a vocabulary to the service's own. The results
 * lie in the arena and borrow from the message. Values are judged when the operation runs. */
#pragma once

#include "logitd/v1/sampler.pb-c.h"
#include "service/batch/operation.h"

/* Both return NULL on failure. An open's seed is left at 0, for the caller to set or pick. */
struct ld_open *ld_decode_open(const Logitd__V1__Open *open, struct ld_arena *arena,
                               struct ld_error *error);
const struct ld_upload *ld_decode_upload(const Logitd__V1__VocabularyUpload *upload,
                                         struct ld_arena *arena, struct ld_error *error);

/* A negative id becomes one that no vocabulary has. */
static inline struct ld_token_list ld_decode_tokens(const int32_t *tokens, size_t count) {
    return (struct ld_token_list){(const uint32_t *)tokens, count};
}
