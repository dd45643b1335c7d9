/* Sees to it that the service has a vocabulary for as long as the stream lasts. */
#pragma once

#include "clients/c/client/client.h"

/* The hashes of the vocabularies and catalogs that the stream keeps in the service. */
bool ld_stream_knows(const struct ld_client *client, const uint8_t *hash);
bool ld_stream_remember(struct ld_client *client, const uint8_t *hash, struct ld_error *error);

/* Uploads it only if the service does not know its hash. */
bool ld_stream_provide(struct ld_client *client, const logitd_vocabulary *vocabulary,
                       struct ld_error *error);

logitd_vocabulary *ld_stream_resolve(struct ld_client *client, const char *name,
                                     struct ld_error *error);
