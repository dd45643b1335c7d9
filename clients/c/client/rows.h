/* Rows, from their submission to their answer, on however many streams that takes. */
#pragma once

#include "clients/c/client/client.h"

/* Finds memory on the present stream for rows of one step, or else sees that they fit requests. */
bool ld_rows_place(struct ld_client *client, struct ld_client_row *rows, size_t count,
                   struct ld_error *error);
/* Queues rows that have been placed. */
void ld_rows_add(struct ld_client *client, struct ld_client_row *rows, size_t count);

/* Queues the row again, and the sequence's later ones, which have failed or will. */
void ld_row_replay(struct ld_client *client, struct ld_client_row *row);
/* Forgets a row that is about to be answered. */
void ld_row_settle(struct ld_client *client, struct ld_client_row *row);

/* These take all unanswered rows, once the stream that they were on has ended. */
void ld_rows_unplace(struct ld_client *client);
bool ld_rows_send_again(struct ld_client *client, struct ld_error *error);
void ld_rows_fail(struct ld_client *client, const struct ld_error *cause);
