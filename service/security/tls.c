#include "service/security/tls.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/file.h"
#include "service/process/journal.h"

#define MAX_PEM_SIZE (4 << 20)
/* OpenSSL refuses a weaker key later, where gRPC does not say why. */
#define LEAST_SECURITY_BITS 112

static const char *const flag_names[LD_TLS_FILE_COUNT] = {"--tls-certificate", "--tls-key",
                                                          "--tls-client-ca"};

static void free_set(struct ld_pem_set *set) {
    for (size_t i = 0; i < LD_TLS_FILE_COUNT; i++) {
        free(set->files[i].items);
    }
    *set = (struct ld_pem_set){0};
}

static const char *text_of(const struct ld_pem_set *set, enum ld_tls_file file) {
    return (const char *)set->files[file].items;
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

static bool check_identity(const struct ld_pem_set *set, struct ld_error *error) {
    X509 *certificate = read_certificates(text_of(set, LD_TLS_CERTIFICATE));
    BIO *source = BIO_new_mem_buf(text_of(set, LD_TLS_KEY), -1);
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

static bool check_authorities(const struct ld_pem_set *set, struct ld_error *error) {
    const char *text = text_of(set, LD_TLS_CLIENT_CA);
    X509 *first = text == NULL ? NULL : read_certificates(text);
    bool valid = text == NULL || first != NULL;
    X509_free(first);
    return valid || LD_FAIL(error, LD_INVALID_ARGUMENT,
                            "--tls-client-ca must hold whole certificates in PEM");
}

static bool read_set(const char *const *paths, struct ld_pem_set *set, struct ld_error *error) {
    for (size_t i = 0; i < LD_TLS_FILE_COUNT; i++) {
        if (paths[i] != NULL &&
            !(ld_file_read(AT_FDCWD, paths[i], MAX_PEM_SIZE, &set->files[i], error) &&
              (LD_ARRAY_PUSH(&set->files[i], '\0') || ld_out_of_memory(error)))) {
            ld_error_prefix(error, "%s %s", flag_names[i], ld_quote(ld_bytes_of(paths[i])).text);
            return false;
        }
    }
    return true;
}

static bool is_current(const struct ld_tls *tls, const struct ld_pem_set *set) {
    for (size_t i = 0; i < LD_TLS_FILE_COUNT; i++) {
        const char *current = text_of(&tls->current, i);
        if (tls->paths[i] != NULL && (current == NULL || strcmp(current, text_of(set, i)) != 0)) {
            return false;
        }
    }
    return true;
}

static bool load(struct ld_tls *tls, bool *changed, struct ld_error *error) {
    struct ld_pem_set set = {0};
    bool loaded = read_set(tls->paths, &set, error);
    *changed = loaded && !is_current(tls, &set);
    loaded =
        loaded && (!*changed || (check_identity(&set, error) && check_authorities(&set, error)));
    if (loaded && *changed) {
        free_set(&tls->current);
        tls->current = set;
        tls->version++;
    } else {
        free_set(&set);
    }
    return loaded;
}

bool ld_tls_open(struct ld_tls *tls, const char *const *paths, struct ld_error *error) {
    *tls = (struct ld_tls){.paths = paths, .lock = PTHREAD_MUTEX_INITIALIZER};
    bool changed;
    return load(tls, &changed, error);
}

void ld_tls_close(struct ld_tls *tls) {
    free_set(&tls->current);
}

static void reload(struct ld_tls *tls) {
    struct ld_error error = {0};
    bool changed;
    if (load(tls, &changed, &error)) {
        if (changed) {
            ld_journal(LD_INFO, NULL, "reloaded the TLS files");
        }
    } else if (strcmp(error.message, tls->last_fault) != 0) {
        ld_journal(LD_ERROR, NULL, "kept the TLS files that were read before: %s", error.message);
    }
    memcpy(tls->last_fault, error.message, sizeof tls->last_fault);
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
        grpc_ssl_pem_key_cert_pair pair = {text_of(&tls->current, LD_TLS_KEY),
                                           text_of(&tls->current, LD_TLS_CERTIFICATE)};
        /* gRPC 1.51 aborts without authorities, even where it asks no client for a certificate. */
        bool is_mutual = tls->paths[LD_TLS_CLIENT_CA] != NULL;
        *config = grpc_ssl_server_certificate_config_create(
            text_of(&tls->current, is_mutual ? LD_TLS_CLIENT_CA : LD_TLS_CERTIFICATE), &pair, 1);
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
