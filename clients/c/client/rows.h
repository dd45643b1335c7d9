/* Rows, from their submission to their answer, on however many streams that takes. */
#pragma once

#include "clients/c/client/client.h"

/* Queues rows that have been placed. */
void ld_rows_add(struct ld_client *client, struct ld_client_row *rows, size_t count);

/* Queues the row again, and the sequence's later ones, which have failed or will. */
void ld_row_replay(struct ld_client *client, struct ld_client_row *row);
/* For a row that found no room. Does the same after a pause, and is true; or fails the row, if its
 * time is up. Other sequences' rows go on meanwhile. */
bool ld_row_refused(struct ld_client *client, struct ld_client_row *row, struct ld_error *cause);

/* These two forget a row that is in no request or queue. After the first, it must be answered. */
void ld_row_finish(struct ld_client *client, struct ld_client_row *row);
void ld_row_fail(struct ld_client *client, struct ld_client_row *row, const struct ld_error *cause);

/* These take all unanswered rows, once the stream that they were on has ended. */
void ld_rows_unplace(struct ld_client *client);
void ld_rows_fail(struct ld_client *client, const struct ld_error *cause);
/* The same for the sequences that have a row past its deadline. */
void ld_rows_fail_overdue(struct ld_client *client, const struct ld_error *cause);
