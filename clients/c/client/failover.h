/* Keeps a client's work going when its stream is lost, for as long as the timeout allows. */
#pragma once

#include "clients/c/client/client.h"

/* Makes the first stream. Unless a replica is merely slow, each is tried once. */
bool ld_client_start(struct ld_client *client, struct ld_error *error);

/* Every call starts with this, which sets its deadline. In a forked child it is false, and leaves
 * the client without a stream or an unanswered row, so that nothing of the parent's is touched. */
bool ld_client_enter(struct ld_client *client, struct ld_error *error);

/* A turn of the stream, or of the work of making one. True if something happened. At the deadline,
 * it fails the rows that are overdue. */
bool ld_client_turn(struct ld_client *client, double seconds);

/* Works on the present stream alone. If it fails, it has changed nothing that outlasts the stream.
 */
typedef bool ld_attempt(struct ld_client *client, void *context, struct ld_error *error);

/* Repeats the attempt, until the deadline, for as long as it loses its stream. A replica that has
 * no room for it is left, unless the client has moved lately. */
bool ld_client_retry(struct ld_client *client, ld_attempt *attempt, void *context,
                     struct ld_error *error);
/* Enters the client, and then does the same. */
bool ld_client_call(struct ld_client *client, ld_attempt *attempt, void *context,
                    struct ld_error *error);
