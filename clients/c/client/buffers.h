/* Memory for logits, which is shared with the service where that is possible and wanted. */
#pragma once

#include "clients/c/client/client.h"

/* Decides whether a new stream shares memory, and asks for room to copy `size` bytes of rows into.
 * No row may be placed. */
bool ld_buffers_start(struct ld_client *client, size_t size, struct ld_error *error);
/* While the client has a `first_claim`: waits for up to `seconds`, and is true once that has ended.
 */
bool ld_buffers_await_first(struct ld_client *client, double seconds);
/* Once this is false, the client's `first_region_error` tells whether the stream can be used. */
bool ld_buffers_are_starting(const struct ld_client *client);
/* That room, or NULL. */
struct ld_client_buffer *ld_buffers_first_staging(const struct ld_client *client);

struct ld_client_buffer *ld_buffer_new(struct ld_client *client, size_t size,
                                       struct ld_error *error);
/* It holds no unanswered row. */
void ld_buffer_free(struct ld_client *client, struct ld_client_buffer *buffer);

/* Whether the service reads any buffer of the caller's in place. */
bool ld_buffers_are_in_place(const struct ld_client *client);

/* The caller's buffer that holds all of the range, or NULL. */
struct ld_client_buffer *ld_buffer_around(const struct ld_client *client, const void *start,
                                          size_t size);

/* Waits while too many steps have been copied and not answered. */
bool ld_buffers_await_staging(struct ld_client *client, struct ld_error *error);
/* Finds or makes idle shared memory to copy rows into. `*staging` is NULL if they go inline. */
bool ld_buffer_for_staging(struct ld_client *client, size_t size, struct ld_client_buffer **staging,
                           struct ld_error *error);
