/* The functions of the client's backend that send commands. */
#pragma once

#include "clients/c/client/client.h"

/* A number for a new sequence. The service holds it, even if it refuses the sequence, until the
 * second function closes it. That only queues a command, so the last reply stays readable. */
bool ld_client_take_number(struct ld_client *client, uint64_t *id, struct ld_error *error);
void ld_client_give_up_number(struct ld_client *client, uint64_t id);

bool ld_client_open(logitd_sequence *sequence, const struct ld_sequence_options *options,
                    struct ld_error *error);
bool ld_client_fork(logitd_sequence *original, logitd_sequence *copy, struct ld_error *error);
void ld_client_close(logitd_sequence *sequence);
bool ld_client_edit(logitd_sequence *sequence, struct ld_edit edit, struct ld_error *error);
bool ld_client_masks(logitd_pending *pending, uint32_t *bits, size_t stride,
                     struct ld_error *error);
