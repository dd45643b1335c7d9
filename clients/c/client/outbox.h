/* Queues commands and rows, and cuts them into requests. Queued commands go before queued rows. */
#pragma once

#include "clients/c/client/client.h"

/* Packs the command at once, so nothing that it points at need last. */
bool ld_outbox_add_command(struct ld_client *client, Logitd__V1__Command *command,
                           struct ld_callback callback, struct ld_error *error);

/* Puts the row last, also if it is queued already. It is held if its sequence's row before is. */
void ld_outbox_add_row(struct ld_client *client, struct ld_client_row *row);
/* Keeps it back until that time, or until other held rows are due. */
void ld_outbox_hold_row(struct ld_client *client, struct ld_client_row *row, double until);

/* Queues a request with nothing in it. */
bool ld_outbox_add_empty(struct ld_client *client, struct ld_error *error);

/* Starts to write the next request, if there is one and the link can take it. If it fails, the
 * stream must end. */
bool ld_outbox_send(struct ld_client *client, struct ld_error *error);

/* The request with this id that was sent and has not had its last reply, or NULL. */
struct ld_client_request *ld_outbox_find(const struct ld_client *client, uint64_t id);

/* Forgets a request that was sent, or every request and row. */
void ld_outbox_retire(struct ld_client *client, struct ld_client_request *request);
void ld_outbox_clear(struct ld_client *client);
