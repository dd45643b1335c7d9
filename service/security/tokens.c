#include "service/security/tokens.h"

#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <strings.h>

#include "base/file.h"
#include "base/utf8.h"
#include "service/process/journal.h"

enum {
    MAX_FILE_SIZE = 256 << 10,
    LEAST_TOKEN_SIZE = 16,
    MAX_TOKEN_SIZE = 4096,
    REREAD_MILLISECONDS = 1000,
};

#define SCHEME "Bearer "
/* Those that RFC 6750 allows. */
#define TOKEN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~+/="

static struct ld_token_digest digest_of(const void *token, size_t size) {
    struct ld_token_digest digest;
    SHA256(token, size, digest.bytes);
    return digest;
}

static bool take_line(const char *line, size_t number, ld_token_digests *digests,
                      struct ld_error *error) {
    line += strspn(line, " \t\r");
    if (*line == '\0' || *line == '#') {
        return true;
    }
    size_t size = strspn(line, TOKEN_CHARACTERS);
    if (size < LEAST_TOKEN_SIZE || size > MAX_TOKEN_SIZE ||
        line[size + strspn(line + size, " \t\r")] != '\0') {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "line %zu: a token has %d to %d letters, digits and signs from -._~+/=",
                       number, LEAST_TOKEN_SIZE, MAX_TOKEN_SIZE);
    }
    return LD_ARRAY_PUSH(digests, digest_of(line, size)) || ld_out_of_memory(error);
}

static bool parse(ld_buffer *file, ld_token_digests *digests, struct ld_error *error) {
    if (!LD_ARRAY_PUSH(file, '\0')) {
        return ld_out_of_memory(error);
    }
    if (strlen((char *)file->items) + 1 != file->count) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "it holds a zero byte; save it as UTF-8");
    }
    char *rest = (char *)ld_utf8_skip_mark((struct ld_bytes){file->items, file->count}).data;
    size_t number = 1;
    for (const char *line; (line = strsep(&rest, "\n")) != NULL; number++) {
        if (!take_line(line, number, digests, error)) {
            return false;
        }
    }
    return digests->count > 0 || LD_FAIL(error, LD_INVALID_ARGUMENT, "it holds no token");
}

static bool load(struct ld_bearer_tokens *tokens, struct ld_error *error) {
    ld_buffer file = {0};
    ld_token_digests digests = {0};
    bool loaded = ld_file_read(AT_FDCWD, tokens->path, MAX_FILE_SIZE, &file, error) &&
                  parse(&file, &digests, error);
    free(file.items);
    free(loaded ? tokens->digests.items : digests.items);
    if (loaded) {
        tokens->digests = digests;
    } else {
        ld_error_prefix(error, "--token-file %s", ld_quote(ld_bytes_of(tokens->path)).text);
    }
    return loaded;
}

bool ld_bearer_tokens_open(struct ld_bearer_tokens *tokens, const char *path,
                           struct ld_error *error) {
    *tokens = (struct ld_bearer_tokens){.path = path};
    return load(tokens, error);
}

void ld_bearer_tokens_close(struct ld_bearer_tokens *tokens) {
    free(tokens->digests.items);
}

static void reload(struct ld_bearer_tokens *tokens) {
    struct ld_error error;
    bool was_failing = tokens->failing;
    tokens->failing = !load(tokens, &error);
    if (tokens->failing && !was_failing) {
        ld_journal(LD_ERROR, NULL, "kept the tokens that were read before: %s", error.message);
    }
}

bool ld_bearer_tokens_accept(struct ld_bearer_tokens *tokens, struct ld_bytes header,
                             uint64_t now) {
    if (now - tokens->read_at >= REREAD_MILLISECONDS) {
        tokens->read_at = now;
        reload(tokens);
    }
    size_t scheme = strlen(SCHEME);
    if (header.size <= scheme || strncasecmp((const char *)header.data, SCHEME, scheme) != 0) {
        return false;
    }
    struct ld_token_digest shown = digest_of(header.data + scheme, header.size - scheme);
    bool accepted = false;
    for (size_t i = 0; i < tokens->digests.count; i++) {
        accepted |= CRYPTO_memcmp(&shown, &tokens->digests.items[i], sizeof shown) == 0;
    }
    return accepted;
}
