#include "service/security/access.h"

#include <grpc/grpc_security.h>
#include <grpc/grpc_security_constants.h>

#include "service/process/journal.h"

enum {
    POLLS_TO_SETTLE = 5,
    /* A file that never settles must not keep a stranger's call waiting. */
    MAX_WAITS = 25,
};

static void name_fault(const struct ld_watched_file *file, const char *flag,
                       struct ld_error *fault) {
    if (file->fault.code != LD_OK) {
        *fault = file->fault;
    }
    ld_error_prefix(fault, "%s %s", flag, ld_quote(ld_bytes_of(file->path)).text);
}

static void take_tokens(struct ld_access *access) {
    struct ld_error *fault = &access->token_fault;
    fault->code = LD_OK;
    if (access->token_file.path != NULL &&
        !ld_bearer_tokens_read(&access->tokens, ld_watched_file_bytes(&access->token_file),
                               fault)) {
        name_fault(&access->token_file, "--token-file", fault);
    }
}

static void take_authorities(struct ld_access *access) {
    struct ld_error *fault = &access->authority_fault;
    const struct ld_watched_file *file = &access->authority_file;
    fault->code = LD_OK;
    if (file->path != NULL &&
        !ld_authorities_read(&access->authorities, ld_watched_file_bytes(file), fault)) {
        name_fault(file, "--tls-client-ca", fault);
    }
}

bool ld_access_open(struct ld_access *access, const char *token_path, const char *authority_path,
                    struct ld_error *error) {
    *access = (struct ld_access){
        .token_file = {.path = token_path, .limit = LD_MAX_TOKEN_FILE_SIZE},
        .authority_file = {.path = authority_path, .limit = LD_MAX_PEM_SIZE},
        .version = 1,
        .quiet_polls = POLLS_TO_SETTLE,
    };
    ld_watched_file_read(&access->token_file);
    ld_watched_file_read(&access->authority_file);
    take_tokens(access);
    take_authorities(access);
    *error = access->token_fault.code != LD_OK ? access->token_fault : access->authority_fault;
    return error->code == LD_OK;
}

void ld_access_close(struct ld_access *access) {
    ld_watched_file_free(&access->token_file);
    ld_watched_file_free(&access->authority_file);
    free(access->tokens.items);
    ld_authorities_free(&access->authorities);
}

/* Returns whether either file has changed. */
static bool reload(struct ld_access *access) {
    bool new_tokens = ld_watched_file_read(&access->token_file);
    bool new_authorities = ld_watched_file_read(&access->authority_file);
    if (new_tokens) {
        take_tokens(access);
    }
    if (new_authorities) {
        take_authorities(access);
    }
    if (new_tokens || new_authorities) {
        access->version++;
        access->quiet_polls = 0;
    }
    return new_tokens || new_authorities;
}

static void report(const struct ld_error *fault) {
    if (fault->code != LD_OK) {
        ld_journal(LD_ERROR, NULL, "%s; clients are refused for what cannot be used there",
                   fault->message);
    }
}

void ld_access_poll(struct ld_access *access) {
    if (!reload(access) && access->quiet_polls < POLLS_TO_SETTLE &&
        ++access->quiet_polls == POLLS_TO_SETTLE) {
        ld_journal(LD_INFO, NULL, "reloaded the clients' credentials");
        report(&access->token_fault);
        report(&access->authority_fault);
    }
}

void ld_access_catch_up(struct ld_access *access) {
    if (ld_watched_file_is_stale(&access->token_file) ||
        ld_watched_file_is_stale(&access->authority_file)) {
        reload(access);
    }
}

static struct ld_bytes authorization_of(const grpc_metadata_array *metadata) {
    for (size_t i = 0; i < metadata->count; i++) {
        const grpc_metadata *entry = &metadata->metadata[i];
        if (grpc_slice_str_cmp(entry->key, "authorization") == 0) {
            return (struct ld_bytes){GRPC_SLICE_START_PTR(entry->value),
                                     GRPC_SLICE_LENGTH(entry->value)};
        }
    }
    return ld_bytes_of("");
}

static struct ld_bytes property_of(const grpc_auth_context *context, const char *name) {
    grpc_auth_property_iterator all = grpc_auth_context_find_properties_by_name(context, name);
    const grpc_auth_property *first = grpc_auth_property_iterator_next(&all);
    return first == NULL ? ld_bytes_of("")
                         : (struct ld_bytes){(const uint8_t *)first->value, first->value_length};
}

/* A call that is not under TLS came by a unix socket, which its folder guards. */
static const char *check_certificate(struct ld_access *access, grpc_call *call) {
    grpc_auth_context *context = grpc_call_auth_context(call);
    const char *refusal = NULL;
    if (ld_bytes_is(property_of(context, GRPC_TRANSPORT_SECURITY_TYPE_PROPERTY_NAME),
                    GRPC_SSL_TRANSPORT_SECURITY_TYPE)) {
        refusal = ld_authorities_verify(
            &access->authorities, property_of(context, GRPC_X509_PEM_CERT_PROPERTY_NAME),
            property_of(context, GRPC_X509_PEM_CERT_CHAIN_PROPERTY_NAME));
    }
    grpc_auth_context_release(context);
    return refusal;
}

static const char *check_credentials(struct ld_access *access, const struct ld_caller *caller) {
    if (access->token_file.path != NULL && caller->needs_token &&
        !ld_bearer_tokens_accept(&access->tokens, authorization_of(caller->metadata))) {
        return "the call needs the header \"authorization: Bearer TOKEN\", with a token that is in "
               "the service's file";
    }
    return access->authority_file.path == NULL ? NULL : check_certificate(access, caller->call);
}

enum ld_access_verdict ld_access_check(struct ld_access *access, struct ld_caller *caller) {
    if (caller->version != access->version) {
        caller->version = access->version;
        caller->refusal = check_credentials(access, caller);
    }
    if (caller->refusal == NULL) {
        caller->waits = 0;
        return LD_ACCESS_GRANTED;
    }
    return access->quiet_polls < POLLS_TO_SETTLE && ++caller->waits <= MAX_WAITS ? LD_ACCESS_PENDING
                                                                                 : LD_ACCESS_DENIED;
}
