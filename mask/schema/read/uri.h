/* URIs as identifiers within one document. Nothing is ever fetched. */
#pragma once

#include "mask/schema/workspace.h"

struct ld_uri {
    struct ld_bytes address;
    struct ld_bytes fragment; /* without the '#' */
};

struct ld_uri ld_uri_split(struct ld_bytes text);

/* Resolves an address against a base, as RFC 3986 does. Neither has a fragment. */
struct ld_bytes ld_uri_resolve(struct ld_schema_workspace *work, struct ld_bytes base,
                               struct ld_bytes address);

/* Undoes percent-encoding. A '%' that starts no escape stands for itself. */
struct ld_bytes ld_uri_decode(struct ld_schema_workspace *work, struct ld_bytes text);
