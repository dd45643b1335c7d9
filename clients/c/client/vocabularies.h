/* Sees to it that the service has a vocabulary for as long as the stream lasts. */
#pragma once

#include "clients/c/client/client.h"

/* Uploads it only if the service does not know its hash. */
bool ld_client_provide(struct ld_client *client, const logitd_vocabulary *vocabulary,
                       struct ld_error *error);

logitd_vocabulary *ld_client_resolve(struct ld_client *client, const char *name,
                                     struct ld_error *error);
