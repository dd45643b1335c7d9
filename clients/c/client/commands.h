/* The functions of the client's backend that send commands. */
#pragma once

#include "clients/c/client/client.h"

bool ld_client_open(logitd_sequence *sequence, const struct ld_sequence_options *options,
                    struct ld_error *error);
bool ld_client_fork(logitd_sequence *original, logitd_sequence *copy, struct ld_error *error);
void ld_client_close(logitd_sequence *sequence);
bool ld_client_edit(logitd_sequence *sequence, struct ld_edit edit, struct ld_error *error);
bool ld_client_message(logitd_sequence *sequence, struct ld_error *error);
bool ld_client_masks(logitd_pending *pending, uint32_t *bits, size_t stride,
                     struct ld_error *error);

/* A command must not overtake a row that is yet to be sent, or sent again. Fails with the stream.
 */
bool ld_sequence_await_rows(struct ld_client *client, struct ld_client_sequence *sequence,
                            struct ld_error *error);
