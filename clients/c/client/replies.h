/* Reads the service's replies. Nothing in them is trusted to lie in range. */
#pragma once

#include "clients/c/client/client.h"

/* Returns NULL if it is no such message, or memory runs out. */
void *ld_unpack_into(struct ld_arena *arena, const ProtobufCMessageDescriptor *type,
                     struct ld_bytes message);

/* Answers the commands and rows that a StreamResponse is for. If it fails, the stream must end. */
bool ld_reply_take(struct ld_client *client, struct ld_bytes message, struct ld_error *error);

void ld_reply_error(const Logitd__V1__Error *reply, struct ld_error *error);

/* Fills in all that a command's result has. False when memory runs out. */
bool ld_reply_state(const Logitd__V1__CommandResult *reply, logitd_result *result,
                    struct ld_arena *arena);

/* Notes what the sequence's next sparse row should list. */
void ld_reply_wanted(struct ld_client_sequence *sequence, const int32_t *tokens, size_t count);
