/* The bearer tokens that a file lists, one a line. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#define LD_MAX_TOKEN_FILE_SIZE (256 << 10)

struct ld_token_digest {
    uint8_t bytes[32];
};

typedef LD_ARRAY(struct ld_token_digest) ld_bearer_tokens;

/* Replaces the tokens with those of the file's good lines. Fails if a line is bad, or none is good.
 */
bool ld_bearer_tokens_read(ld_bearer_tokens *tokens, struct ld_bytes file, struct ld_error *error);

/* Takes the value of an authorization header. Its time does not depend on how near a guess is. */
bool ld_bearer_tokens_accept(const ld_bearer_tokens *tokens, struct ld_bytes header);
