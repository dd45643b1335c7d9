/* Writes a request, with its rows inline, in shared memory or sparse. */
#pragma once

#include "clients/c/client/client.h"

/* In bytes, and at most. */
struct ld_row_cost {
    size_t in_message;
    size_t moved; /* read or copied before the service can start */
};

struct ld_row_cost ld_row_cost(const struct ld_client *client, const struct ld_client_row *row);

/* Fetches its logits, if they are on a GPU and this sending needs them. */
bool ld_row_make_ready(const struct ld_client *client, const struct ld_client_row *row,
                       struct ld_error *error);

/* Whether one step on the wire can hold `next` right after `row`. */
bool ld_row_can_follow(const struct ld_client *client, const struct ld_client_row *row,
                       const struct ld_client_row *next);

/* False when memory runs out. */
bool ld_request_write(struct ld_client *client, const struct ld_client_request *request);
