/* Keeps a client's work going when its stream is lost.
 *
 * The client's history changes only as answers arrive. So a new stream starts from a state that the
 * old one really had, and whatever was unanswered can be sent again, in order, to the same effect.
 */
#pragma once

#include "clients/c/client/client.h"

/* Makes the first stream. Unless a replica is merely slow, each is tried once. */
bool ld_client_start(struct ld_client *client, struct ld_error *error);

/* A turn of the stream, or a try at making one, which may outlast `seconds`. True if something
 * happened. When the timeout is up, it fails every unanswered row. */
bool ld_client_turn(struct ld_client *client, double seconds);

/* Works on the present stream alone. If it fails, it has changed nothing that outlasts the stream.
 */
typedef bool ld_attempt(struct ld_client *client, void *context, struct ld_error *error);

/* Repeats the attempt, within the timeout, for as long as it loses its stream or finds no room. */
bool ld_client_persist(struct ld_client *client, ld_attempt *attempt, void *context,
                       struct ld_error *error);

/* Moves if a better replica has been found, and sees to it that one is looked for. */
void ld_client_rebalance(struct ld_client *client);
