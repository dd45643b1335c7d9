/* Brings a client's sequences and unanswered rows onto a new stream.
 *
 * The client's history changes only as answers arrive. So a new stream starts from a state that the
 * old one really had, and whatever was unanswered can be sent again, in order, to the same effect.
 */
#pragma once

#include "clients/c/client/client.h"

/* Sees to the sequence's vocabulary and catalog, and queues its Open. */
bool ld_sequence_send_open(struct ld_client *client, struct ld_client_sequence *sequence,
                           struct ld_error *error);

/* Takes over an open connection, and queues the Opens. The client is then moving, unless it has
 * already finished that or lost the stream. */
void ld_move_start(struct ld_client *client, struct ld_connection connection);
/* Queues the rows, if the client is moving and the Opens have been answered. */
void ld_move_continue(struct ld_client *client);
