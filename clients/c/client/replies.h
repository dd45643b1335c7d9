/* Matches the service's replies to the commands and rows that they answer. */
#pragma once

#include "clients/c/client/client.h"

/* Takes a StreamResponse. If it fails, the stream must end. */
bool ld_reply_take(struct ld_client *client, struct ld_bytes message, struct ld_error *error);
