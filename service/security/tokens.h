/* Bearer tokens from a file, one a line. It is read again when a call comes, at most once a second.
 * If it has become unusable, that is logged and the last good tokens are kept. One thread uses it.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"

struct ld_token_digest {
    uint8_t bytes[32];
};

typedef LD_ARRAY(struct ld_token_digest) ld_token_digests;

struct ld_bearer_tokens {
    const char *path; /* borrowed */
    ld_token_digests digests;
    uint64_t read_at; /* in milliseconds, on the caller's clock */
    bool failing;
};

/* Close them whether or not they open. */
bool ld_bearer_tokens_open(struct ld_bearer_tokens *tokens, const char *path,
                           struct ld_error *error);
void ld_bearer_tokens_close(struct ld_bearer_tokens *tokens);

/* Takes the value of an authorization header. Its time does not depend on how near a guess is. */
bool ld_bearer_tokens_accept(struct ld_bearer_tokens *tokens, struct ld_bytes header, uint64_t now);
