/* Brings a client's sequences and unanswered rows onto a new stream.
 *
 * The client's history changes only as answers arrive. So a new stream starts from a state that the
 * old one really had, and whatever was unanswered can be sent again, in order, to the same effect.
 */
#pragma once

#include "clients/c/client/client.h"

/* Takes over an open connection. The client is then moving, unless it has already finished that or
 * lost the stream. */
void ld_move_start(struct ld_client *client, struct ld_connection connection);
/* Queues all that can be by now: uploads, then Opens, and once those are answered the rows. It
 * never waits, so a caller who only polls is not held up. True if the move has ended, either way.
 */
bool ld_move_continue(struct ld_client *client);
