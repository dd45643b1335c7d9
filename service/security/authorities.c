#include "service/security/authorities.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/utf8.h"

#define MAX_INTERMEDIATES 256

static BIO *open_text(struct ld_bytes text) {
    return text.size == 0 ? NULL : BIO_new_mem_buf(text.data, (int)text.size);
}

/* After a read that gave nothing: whether it met a damaged block, and not the end of the text. */
static bool skipped_damage(BIO *source, size_t *left, bool *clean) {
    bool damaged = ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE;
    ERR_clear_error();
    *clean &= !damaged;
    size_t before = *left;
    *left = BIO_ctrl_pending(source);
    return damaged && *left < before;
}

/* The whole ones, or NULL when memory runs out. */
static STACK_OF(X509) * read_certificates(struct ld_bytes text, bool *clean) {
    STACK_OF(X509) *certificates = sk_X509_new_null();
    BIO *source = open_text(text);
    for (size_t left = text.size; source != NULL;) {
        X509 *certificate = PEM_read_bio_X509_AUX(source, NULL, NULL, "");
        if (certificate == NULL && !skipped_damage(source, &left, clean)) {
            break;
        }
        if (certificate != NULL && sk_X509_push(certificates, certificate) <= 0) {
            X509_free(certificate);
        }
    }
    BIO_free(source);
    return certificates;
}

static size_t count_lines_starting(struct ld_bytes text, const char *start) {
    size_t count = 0;
    for (size_t i = 0; i + strlen(start) <= text.size; i++) {
        count += (i == 0 || text.data[i - 1] == '\n') &&
                 memcmp(text.data + i, start, strlen(start)) == 0;
    }
    return count;
}

/* False unless every one that the text begins is whole. */
static bool add_revocation_lists(X509_STORE *store, struct ld_bytes text) {
    size_t missing = count_lines_starting(text, "-----BEGIN X509 CRL");
    BIO *source = open_text(text);
    bool clean = true;
    for (size_t left = text.size; source != NULL && missing > 0;) {
        X509_CRL *list = PEM_read_bio_X509_CRL(source, NULL, NULL, "");
        if (list == NULL && !skipped_damage(source, &left, &clean)) {
            break;
        }
        missing -= list != NULL && X509_STORE_add_crl(store, list) == 1;
        X509_CRL_free(list);
    }
    BIO_free(source);
    return missing == 0;
}

/* An authority need not have a revocation list. */
static int excuse_missing_list(int verified, X509_STORE_CTX *context) {
    return verified || X509_STORE_CTX_get_error(context) == X509_V_ERR_UNABLE_TO_GET_CRL;
}

bool ld_authorities_read(struct ld_authorities *authorities, struct ld_bytes file,
                         struct ld_error *error) {
    memset(authorities->verified, 0, sizeof authorities->verified);
    X509_STORE_free(authorities->store);
    X509_STORE *store = authorities->store = X509_STORE_new();
    if (store == NULL) {
        return ld_out_of_memory(error);
    }
    /* Dates are for the handshake. A client that keeps its connection could show no newer ones. */
    X509_STORE_set_flags(store, X509_V_FLAG_NO_CHECK_TIME | X509_V_FLAG_CRL_CHECK |
                                    X509_V_FLAG_CRL_CHECK_ALL);
    X509_STORE_set_purpose(store, X509_PURPOSE_SSL_CLIENT);
    X509_STORE_set_verify_cb(store, excuse_missing_list);
    if (!add_revocation_lists(store, ld_utf8_skip_mark(file))) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "a revocation list in it is damaged, so no authority can be trusted");
    }
    bool clean = true;
    STACK_OF(X509) *certificates = read_certificates(file, &clean);
    int count = sk_X509_num(certificates);
    for (int i = 0; i < count; i++) {
        clean &= X509_STORE_add_cert(store, sk_X509_value(certificates, i)) == 1;
    }
    sk_X509_pop_free(certificates, X509_free);
    return (clean && count > 0) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "it must hold whole certificates in PEM");
}

void ld_authorities_free(struct ld_authorities *authorities) {
    X509_STORE_free(authorities->store);
    sk_X509_pop_free(authorities->intermediates, X509_free);
}

/* Keeps those between the ends of a verified chain, and forgets the oldest to make room. */
static void remember_intermediates(struct ld_authorities *authorities, STACK_OF(X509) * chain) {
    if (authorities->intermediates == NULL) {
        authorities->intermediates = sk_X509_new_null();
    }
    STACK_OF(X509) *known = authorities->intermediates;
    for (int i = 1; known != NULL && i < sk_X509_num(chain) - 1; i++) {
        X509_add_cert(known, sk_X509_value(chain, i), X509_ADD_FLAG_UP_REF | X509_ADD_FLAG_NO_DUP);
    }
    while (sk_X509_num(known) > MAX_INTERMEDIATES) {
        X509_free(sk_X509_shift(known));
    }
}

/* Returns one of OpenSSL's X509_V_ codes. */
static int verify(struct ld_authorities *authorities, struct ld_bytes certificate,
                  struct ld_bytes chain) {
    bool clean = true;
    STACK_OF(X509) *own = read_certificates(certificate, &clean);
    STACK_OF(X509) *shown = read_certificates(chain, &clean);
    STACK_OF(X509) *intermediates = sk_X509_num(shown) > 0 ? shown : authorities->intermediates;
    X509_STORE_CTX *context = X509_STORE_CTX_new();
    int outcome = X509_V_ERR_UNSPECIFIED;
    if (context != NULL && sk_X509_num(own) > 0 &&
        X509_STORE_CTX_init(context, authorities->store, sk_X509_value(own, 0), intermediates)) {
        if (X509_verify_cert(context) == 1) {
            outcome = X509_V_OK;
            remember_intermediates(authorities, X509_STORE_CTX_get0_chain(context));
        } else if (X509_STORE_CTX_get_error(context) == X509_V_ERR_CERT_REVOKED) {
            outcome = X509_V_ERR_CERT_REVOKED;
        }
    }
    X509_STORE_CTX_free(context);
    sk_X509_pop_free(shown, X509_free);
    sk_X509_pop_free(own, X509_free);
    ERR_clear_error();
    return outcome;
}

const char *ld_authorities_verify(struct ld_authorities *authorities, struct ld_bytes certificate,
                                  struct ld_bytes chain) {
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256(certificate.data, certificate.size, digest);
    uint8_t *slot =
        authorities->verified[(digest[0] << 8 | digest[1]) % LD_REMEMBERED_CERTIFICATES];
    if (memcmp(slot, digest, sizeof digest) == 0) {
        return NULL;
    }
    switch (verify(authorities, certificate, chain)) {
    case X509_V_OK:
        memcpy(slot, digest, sizeof digest);
        return NULL;
    case X509_V_ERR_CERT_REVOKED:
        return "the client certificate has been revoked";
    default:
        return "the client certificate is not from an authority that the service still trusts";
    }
}

bool ld_authorities_extract(struct ld_bytes file, ld_buffer *certificates) {
    bool clean = true;
    STACK_OF(X509) *whole = read_certificates(file, &clean);
    BIO *sink = BIO_new(BIO_s_mem());
    for (int i = 0; sink != NULL && i < sk_X509_num(whole); i++) {
        PEM_write_bio_X509(sink, sk_X509_value(whole, i));
    }
    char *text = NULL;
    long size = sink == NULL ? 0 : BIO_get_mem_data(sink, &text);
    bool extracted = size > 0 && LD_ARRAY_APPEND(certificates, (const uint8_t *)text, (size_t)size);
    BIO_free(sink);
    sk_X509_pop_free(whole, X509_free);
    return extracted;
}
