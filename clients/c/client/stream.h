/* Drives the present stream. Nothing here outlasts its loss: failover.h has what does. */
#pragma once

#include "clients/c/client/client.h"

/* Takes over an open connection. */
void ld_stream_start(struct ld_client *client, struct ld_connection connection);
/* Ends the stream, if there is one. Its rows stay unanswered, and no callback is called. */
void ld_stream_end(struct ld_client *client);
/* The same for a fault, which counts against the replica. */
void ld_stream_lose(struct ld_client *client, const struct ld_error *cause);

/* Waits up to `seconds` for one thing to happen, and deals with it. True if something did. */
bool ld_stream_turn(struct ld_client *client, double seconds);
/* Takes a turn, and is false once the stream is lost. */
bool ld_stream_advance(struct ld_client *client);
/* Returns when the whole outbox has been written, but for rows that a pause holds back. */
void ld_stream_flush(struct ld_client *client);

/* Sends a command and waits. Returns its result, which lasts until the next turn, or NULL if it was
 * refused or the stream was lost. */
const Logitd__V1__CommandResult *
ld_stream_ask(struct ld_client *client, Logitd__V1__Command *command, struct ld_error *error);
