#include "service/security/tls.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/file.h"
#include "service/process/journal.h"
#include "service/security/authorities.h"

/* OpenSSL refuses a weaker key later, where gRPC does not say why. */
#define LEAST_SECURITY_BITS 112

static const char *text_of(const ld_buffer *text) {
    return (const char *)text->items;
}

/* The first certificate, if every one in the file can be read. */
static X509 *read_certificates(const char *text) {
    BIO *source = BIO_new_mem_buf(text, -1);
    X509 *first = source == NULL ? NULL : PEM_read_bio_X509(source, NULL, NULL, "");
    for (X509 *next; first != NULL && (next = PEM_read_bio_X509(source, NULL, NULL, "")) != NULL;) {
        X509_free(next);
    }
    BIO_free(source);
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
        X509_free(first);
        first = NULL;
    }
    ERR_clear_error();
    return first;
}

static bool check_identity(const char *chain_text, const char *key_text, struct ld_error *error) {
    X509 *certificate = read_certificates(chain_text);
    BIO *source = BIO_new_mem_buf(key_text, -1);
    EVP_PKEY *key = source == NULL ? NULL : PEM_read_bio_PrivateKey(source, NULL, NULL, "");
    const char *fault = NULL;
    if (certificate == NULL) {
        fault = "--tls-certificate must hold whole certificates in PEM";
    } else if (key == NULL) {
        fault = "--tls-key must hold a private key in PEM, without a passphrase";
    } else if (X509_check_private_key(certificate, key) != 1) {
        fault = "--tls-key is not the key of the first certificate in --tls-certificate";
    } else if (EVP_PKEY_security_bits(key) < LEAST_SECURITY_BITS) {
        fault = "--tls-key is too weak; use RSA of 2,048 bits or more, or P-256";
    }
    EVP_PKEY_free(key);
    BIO_free(source);
    X509_free(certificate);
    ERR_clear_error();
    return fault == NULL || LD_FAIL(error, LD_INVALID_ARGUMENT, "%s", fault);
}

static bool read_text(const char *flag, const char *path, ld_buffer *text, struct ld_error *error) {
    if (ld_file_read(AT_FDCWD, path, LD_MAX_PEM_SIZE, text, error) &&
        (LD_ARRAY_PUSH(text, '\0') || ld_out_of_memory(error))) {
        return true;
    }
    ld_error_prefix(error, "%s %s", flag, ld_quote(ld_bytes_of(path)).text);
    return false;
}

static bool is_current(const struct ld_tls *tls, enum ld_tls_file file, const ld_buffer *text) {
    const char *current = text_of(&tls->texts[file]);
    return current != NULL && strcmp(current, text_of(text)) == 0;
}

/* Leaves the old text in place of the new one. */
static void replace(struct ld_tls *tls, enum ld_tls_file file, ld_buffer *text) {
    ld_buffer old = tls->texts[file];
    tls->texts[file] = *text;
    *text = old;
    tls->version++;
}

static bool load_identity(struct ld_tls *tls, struct ld_error *error) {
    ld_buffer chain = {0};
    ld_buffer key = {0};
    bool loaded = read_text("--tls-certificate", tls->paths[LD_TLS_CERTIFICATE], &chain, error) &&
                  read_text("--tls-key", tls->paths[LD_TLS_KEY], &key, error);
    if (loaded &&
        !(is_current(tls, LD_TLS_CERTIFICATE, &chain) && is_current(tls, LD_TLS_KEY, &key))) {
        loaded = check_identity(text_of(&chain), text_of(&key), error);
        if (loaded) {
            replace(tls, LD_TLS_CERTIFICATE, &chain);
            replace(tls, LD_TLS_KEY, &key);
        }
    }
    free(chain.items);
    free(key.items);
    return loaded;
}

/* gRPC cannot do with no authority, so then it keeps the last ones. Their clients get through the
 * handshake, and access.h refuses each of their calls. */
static void load_authorities(struct ld_tls *tls) {
    ld_buffer text = {0};
    if (ld_watched_file_read(&tls->authority_file) &&
        ld_authorities_extract(ld_watched_file_bytes(&tls->authority_file), &text) &&
        LD_ARRAY_PUSH(&text, '\0')) {
        replace(tls, LD_TLS_CLIENT_CA, &text);
    }
    free(text.items);
}

bool ld_tls_open(struct ld_tls *tls, const char *const *paths, struct ld_error *error) {
    *tls = (struct ld_tls){
        .paths = paths,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .authority_file = {.path = paths[LD_TLS_CLIENT_CA], .limit = LD_MAX_PEM_SIZE}};
    load_authorities(tls);
    return load_identity(tls, error) &&
           (paths[LD_TLS_CLIENT_CA] == NULL || tls->texts[LD_TLS_CLIENT_CA].count > 0 ||
            LD_FAIL(error, LD_INVALID_ARGUMENT,
                    "--tls-client-ca must name a file of whole certificates in PEM"));
}

void ld_tls_close(struct ld_tls *tls) {
    ld_watched_file_free(&tls->authority_file);
    for (size_t i = 0; i < LD_TLS_FILE_COUNT; i++) {
        free(tls->texts[i].items);
    }
}

static void reload(struct ld_tls *tls) {
    struct ld_error error = {0};
    uint64_t before = tls->version;
    if (!load_identity(tls, &error) && strcmp(error.message, tls->last_fault) != 0) {
        ld_journal(LD_ERROR, NULL, "kept the certificate and key that were read before: %s",
                   error.message);
    }
    memcpy(tls->last_fault, error.message, sizeof tls->last_fault);
    if (tls->version != before) {
        ld_journal(LD_INFO, NULL, "reloaded the certificate and key");
    }
    load_authorities(tls);
}

/* gRPC calls this on a thread of its own, as a listener starts and before each handshake. */
static grpc_ssl_certificate_config_reload_status
fetch(void *context, grpc_ssl_server_certificate_config **config) {
    struct ld_tls_listener *listener = context;
    struct ld_tls *tls = listener->tls;
    pthread_mutex_lock(&tls->lock);
    reload(tls);
    bool is_new = listener->version != tls->version;
    if (is_new) {
        grpc_ssl_pem_key_cert_pair pair = {text_of(&tls->texts[LD_TLS_KEY]),
                                           text_of(&tls->texts[LD_TLS_CERTIFICATE])};
        /* gRPC 1.51 aborts without authorities, even where it asks no client for a certificate. */
        bool is_mutual = tls->paths[LD_TLS_CLIENT_CA] != NULL;
        *config = grpc_ssl_server_certificate_config_create(
            text_of(&tls->texts[is_mutual ? LD_TLS_CLIENT_CA : LD_TLS_CERTIFICATE]), &pair, 1);
        listener->version = tls->version;
    }
    pthread_mutex_unlock(&tls->lock);
    return is_new ? GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW
                  : GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
}

grpc_server_credentials *ld_tls_credentials(struct ld_tls_listener *listener) {
    grpc_ssl_client_certificate_request_type request =
        listener->tls->paths[LD_TLS_CLIENT_CA] == NULL
            ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
            : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(request, fetch, listener));
}
