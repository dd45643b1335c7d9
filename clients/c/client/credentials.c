#include "clients/c/client/credentials.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/utf8.h"

enum {
    MAX_FILE_SIZE = 4 << 20,
    MAX_TOKEN_SIZE = 4096,
};

#define SCHEME "Bearer "
/* Those that RFC 6750 allows. */
#define TOKEN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~+/="

bool ld_credentials_keep(logitd_client_options *options, struct ld_arena *arena,
                         struct ld_error *error) {
    if ((options->tls_certificate == NULL) != (options->tls_key == NULL)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "give both tls_certificate and tls_key, or neither");
    }
    if (options->token != NULL && options->token_file != NULL) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "give token or token_file, not both");
    }
    options->tls |= options->tls_ca != NULL || options->tls_certificate != NULL ||
                    options->tls_server_name != NULL;
    const char **strings[] = {&options->tls_ca,  &options->tls_certificate,
                              &options->tls_key, &options->tls_server_name,
                              &options->token,   &options->token_file};
    for (size_t i = 0; i < LD_COUNT_OF(strings); i++) {
        const char *given = *strings[i];
        *strings[i] = given == NULL ? NULL : ld_arena_copy(arena, given, strlen(given) + 1, 1);
        if (given != NULL && *strings[i] == NULL) {
            return ld_out_of_memory(error);
        }
    }
    return true;
}

static char *read_text(const char *path, struct ld_arena *arena, struct ld_error *error) {
    ld_buffer file = {0};
    char *text = NULL;
    if (ld_file_read(AT_FDCWD, path, MAX_FILE_SIZE, &file, error)) {
        if (!LD_ARRAY_PUSH(&file, '\0')) {
            ld_out_of_memory(error);
        } else if (strlen((char *)file.items) + 1 != file.count) {
            ld_error_set(error, LD_INVALID_ARGUMENT, "it holds a zero byte; save it as UTF-8 text");
        } else {
            struct ld_bytes rest = ld_utf8_skip_mark((struct ld_bytes){file.items, file.count});
            text = ld_arena_copy(arena, rest.data, rest.size, 1);
            ld_out_of_memory(error);
        }
    }
    free(file.items);
    return text;
}

static bool blame_file(const char *option, const char *path, struct ld_error *error) {
    ld_error_prefix(error, "%s %s", option, ld_quote(ld_bytes_of(path)).text);
    return false;
}

/* gRPC would only log a file of the wrong kind, and then fail to connect. */
static bool read_pem(const char *option, const char *path, const char *label, const char **pem,
                     struct ld_arena *arena, struct ld_error *error) {
    if (path == NULL) {
        return true;
    }
    char ending[32];
    snprintf(ending, sizeof ending, " %s-----", label);
    *pem = read_text(path, arena, error);
    if (*pem != NULL && strstr(*pem, "ENCRYPTED") != NULL) {
        ld_error_set(error, LD_UNSUPPORTED, "it has a passphrase; give a file without one");
    } else if (*pem != NULL && strstr(*pem, ending) == NULL) {
        ld_error_set(error, LD_INVALID_ARGUMENT, "it holds no %s in PEM", label);
    } else if (*pem != NULL) {
        return true;
    }
    return blame_file(option, path, error);
}

/* The first line that is neither blank nor a comment, without the space around it. */
static const char *first_entry(char *text) {
    for (char *line; (line = strsep(&text, "\n")) != NULL;) {
        line += strspn(line, " \t\r");
        for (size_t size = strlen(line); size > 0 && strchr(" \t\r", line[size - 1]); size--) {
            line[size - 1] = '\0';
        }
        if (*line != '\0' && *line != '#') {
            return line;
        }
    }
    return "";
}

static bool authorize(const char *token, const char **header, struct ld_arena *arena,
                      struct ld_error *error) {
    size_t size = strspn(token, TOKEN_CHARACTERS);
    if (size == 0 || size > MAX_TOKEN_SIZE || token[size] != '\0') {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the token must be up to %d letters, digits and signs from -._~+/=, and "
                       "not empty",
                       MAX_TOKEN_SIZE);
    }
    char *value = LD_ARENA_NEW(arena, char, sizeof SCHEME + size);
    if (value == NULL) {
        return ld_out_of_memory(error);
    }
    snprintf(value, sizeof SCHEME + size, SCHEME "%s", token);
    *header = value;
    return true;
}

static bool read_token(const logitd_client_options *options, const char **header,
                       struct ld_arena *arena, struct ld_error *error) {
    if (options->token_file == NULL) {
        return options->token == NULL || authorize(options->token, header, arena, error);
    }
    char *text = read_text(options->token_file, arena, error);
    return (text != NULL && authorize(first_entry(text), header, arena, error)) ||
           blame_file("token_file", options->token_file, error);
}

bool ld_credentials_read(const logitd_client_options *options, struct ld_credentials *credentials,
                         struct ld_arena *arena, struct ld_error *error) {
    *credentials =
        (struct ld_credentials){.tls = options->tls, .server_name = options->tls_server_name};
    return read_pem("tls_ca", options->tls_ca, "CERTIFICATE", &credentials->authorities, arena,
                    error) &&
           read_pem("tls_certificate", options->tls_certificate, "CERTIFICATE",
                    &credentials->certificate, arena, error) &&
           read_pem("tls_key", options->tls_key, "PRIVATE KEY", &credentials->key, arena, error) &&
           read_token(options, &credentials->authorization, arena, error);
}

/* An address is in the numeric form of getnameinfo, which spells each one in one way. */
static bool is_local(const struct ld_replica *replica) {
    static const char *const loopback[] = {"127.", "[::1]", "[::ffff:127."};
    bool local = ld_replica_socket(replica) != NULL;
    for (size_t i = 0; i < LD_COUNT_OF(loopback); i++) {
        local |= strncmp(ld_replica_address(replica), loopback[i], strlen(loopback[i])) == 0;
    }
    return local;
}

bool ld_credentials_check_replica(const logitd_client_options *options,
                                  const struct ld_replica *replica, struct ld_error *error) {
    bool has_token = options->token != NULL || options->token_file != NULL;
    return !has_token || options->tls || options->allow_cleartext_token || is_local(replica) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "the token would travel to %s in the clear; set tls_ca, or "
                   "allow_cleartext_token if the network is trusted",
                   ld_replica_address(replica));
}

void ld_credentials_explain_hang_up(const logitd_client_options *options,
                                    const struct ld_replica *replica, struct ld_error *error) {
    static const char *const hang_ups[] = {"socket closed", "connection reset", "broken pipe",
                                           "end of tcp stream"};
    bool hung_up = false;
    for (size_t i = 0; i < LD_COUNT_OF(hang_ups); i++) {
        hung_up |= strcasestr(error->message, hang_ups[i]) != NULL;
    }
    if (!hung_up || ld_replica_socket(replica) != NULL) {
        return;
    }
    const char *cause = "it does not trust the client certificate";
    if (!options->tls) {
        cause = "it needs TLS; set tls_ca";
    } else if (options->tls_certificate == NULL) {
        cause = "it needs a client certificate; set tls_certificate and tls_key";
    }
    size_t used = strlen(error->message);
    snprintf(error->message + used, sizeof error->message - used,
             "; the service hung up, as it does when %s", cause);
}
