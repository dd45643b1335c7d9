/* Decides where the rows of a step lie: for the service to read, and for the client to keep. */
#pragma once

#include "clients/c/client/client.h"

/* For a new step, whose rows are zeros but for `row`. If their logits must be copied, it only finds
 * the room; see ld_logits_keep. */
bool ld_rows_place_new(struct ld_client *client, struct ld_client_row *rows, size_t count,
                       struct ld_error *error);

/* For the unanswered ones of such rows, on a new stream. Fails with LD_LIMIT_EXCEEDED if they need
 * more than the replica ever takes. */
bool ld_rows_place_again(struct ld_client *client, struct ld_client_row *rows, size_t count,
                         struct ld_error *error);
