/* Gets a catalog to the service. A tiny one travels with each open, so that a catalog for each
 * request leaves nothing behind. A larger one is uploaded once on a stream, and one that is too
 * large for that must be in the service's folder. */
#pragma once

#include "clients/c/client/client.h"

/* Whether it is of the size that is uploaded. Takes NULL too. */
bool ld_catalog_is_uploaded(const logitd_catalog *catalog);
bool ld_catalog_queue_upload(struct ld_client *client, const struct ld_catalog *catalog,
                             struct ld_callback callback, struct ld_error *error);

/* Sets the open's constraint, unless `catalog` is NULL. The message borrows from the arguments.
 * False when memory runs out. */
bool ld_encode_catalog(const logitd_catalog *catalog, const struct ld_item_filter *filter,
                       Logitd__V1__Open *open, struct ld_arena *arena);
