#include "service/security/tokens.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <strings.h>

#include "base/utf8.h"

enum {
    LEAST_TOKEN_SIZE = 16,
    MAX_TOKEN_SIZE = 4096,
};

#define SCHEME "Bearer "
#define SPACES " \t\r"
/* Those that RFC 6750 allows. */
#define TOKEN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~+/="

static struct ld_token_digest digest_of(const void *token, size_t size) {
    struct ld_token_digest digest;
    SHA256(token, size, digest.bytes);
    return digest;
}

/* The offset of the first byte from `start` on that is not in the set. */
static size_t skip(struct ld_bytes line, size_t start, const char *set) {
    while (start < line.size && ld_byte_is_among(line.data[start], set)) {
        start++;
    }
    return start;
}

static bool take_line(ld_bearer_tokens *tokens, struct ld_bytes line, size_t number,
                      struct ld_error *error) {
    size_t start = skip(line, 0, SPACES);
    if (start == line.size || line.data[start] == '#') {
        return true;
    }
    if (memchr(line.data, '\0', line.size) != NULL) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "line %zu holds a zero byte; save it as UTF-8",
                       number);
    }
    size_t size = skip(line, start, TOKEN_CHARACTERS) - start;
    if (size < LEAST_TOKEN_SIZE || size > MAX_TOKEN_SIZE ||
        skip(line, start + size, SPACES) != line.size) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "line %zu: a token has %d to %d letters, digits and signs from -._~+/=",
                       number, LEAST_TOKEN_SIZE, MAX_TOKEN_SIZE);
    }
    return LD_ARRAY_PUSH(tokens, digest_of(line.data + start, size)) || ld_out_of_memory(error);
}

bool ld_bearer_tokens_read(ld_bearer_tokens *tokens, struct ld_bytes file, struct ld_error *error) {
    tokens->count = 0;
    file = ld_utf8_skip_mark(file);
    bool clean = true;
    for (size_t start = 0, number = 1; start < file.size; number++) {
        struct ld_bytes line = {file.data + start, file.size - start};
        const uint8_t *end = memchr(line.data, '\n', line.size);
        line.size = end == NULL ? line.size : (size_t)(end - line.data);
        struct ld_error later;
        clean &= take_line(tokens, line, number, clean ? error : &later);
        start += line.size + 1;
    }
    return clean && (tokens->count > 0 || LD_FAIL(error, LD_INVALID_ARGUMENT, "it holds no token"));
}

bool ld_bearer_tokens_accept(const ld_bearer_tokens *tokens, struct ld_bytes header) {
    size_t scheme = strlen(SCHEME);
    if (header.size <= scheme || strncasecmp((const char *)header.data, SCHEME, scheme) != 0) {
        return false;
    }
    struct ld_token_digest shown = digest_of(header.data + scheme, header.size - scheme);
    bool accepted = false;
    for (size_t i = 0; i < tokens->count; i++) {
        accepted |= CRYPTO_memcmp(&shown, &tokens->items[i], sizeof shown) == 0;
    }
    return accepted;
}
