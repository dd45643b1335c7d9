/* Decides where the rows of a step lie: for the service to read, and for the client to keep. */
#pragma once

#include "clients/c/client/client.h"

/* Points the rows at their logits, where the step has them. */
void ld_rows_borrow(struct ld_client_row *rows, size_t count);
/* For a new step, whose rows are zeros but for `row`. If their logits must be copied, it only finds
 * the room; see ld_logits_keep. */
bool ld_rows_place(struct ld_client *client, struct ld_client_row *rows, size_t count,
                   struct ld_error *error);

/* Whether a request of the present stream can hold the row whole. */
bool ld_row_check_fit(const struct ld_client *client, const struct ld_client_row *row,
                      struct ld_error *error);
/* Has the service read the row from the region. In staging it goes at `*staged`, which grows. */
void ld_row_put_in(struct ld_client_row *row, struct ld_client_buffer *region, size_t *staged);
