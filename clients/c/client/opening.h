/* Gives sequences their place on the present stream. */
#pragma once

#include "clients/c/client/client.h"

Logitd__V1__Command ld_command_for(uint64_t id, Logitd__V1__Command__ActionCase action);

/* A number for a new sequence. The service holds it, even if it refuses the sequence, until the
 * second function closes it. That only queues a command, so the last reply stays readable. */
bool ld_stream_take_number(struct ld_client *client, uint64_t *id, struct ld_error *error);
void ld_stream_give_up_number(struct ld_client *client, uint64_t id);

/* Gives the sequence a new number, for a command that will open it. */
bool ld_sequence_number(struct ld_client *client, struct ld_client_sequence *sequence,
                        struct ld_error *error);
/* Closes it on the stream, if it is there. Its history stays. */
void ld_sequence_withdraw(struct ld_client *client, struct ld_client_sequence *sequence);

/* Queues the Open that its history gives. Until that is answered its `opening` is set, and
 * afterwards its `refusal` tells the outcome. */
bool ld_sequence_queue_open(struct ld_client *client, struct ld_client_sequence *sequence,
                            struct ld_error *error);
/* Queues the Open again, if there was no room for the last. */
void ld_sequence_retry_open(struct ld_client *client, struct ld_client_sequence *sequence);

/* Replaces the error of a row or command with the sequence's refusal, if it has one. */
void ld_sequence_explain(const struct ld_client_sequence *sequence, struct ld_error *error);

/* Notes what the sequence's next sparse row should list. */
void ld_sequence_set_wanted(struct ld_client_sequence *sequence, const int32_t *tokens,
                            size_t count);
