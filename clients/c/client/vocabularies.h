/* The commands that keep a vocabulary in the service for as long as the stream lasts. */
#pragma once

#include "clients/c/client/client.h"

/* Opens a sequence that is never stepped, with the number `*holder`. While it is open, the service
 * keeps the vocabulary. */
bool ld_vocabulary_queue_hold(struct ld_client *client, Logitd__V1__VocabularyReference *reference,
                              struct ld_callback callback, uint64_t *holder,
                              struct ld_error *error);
bool ld_vocabulary_queue_upload(struct ld_client *client, const logitd_vocabulary *vocabulary,
                                struct ld_callback callback, struct ld_error *error);
