/* The certificate authorities that clients must come from, and their revocation lists.
 *
 * gRPC checks a client's certificate once, in the handshake, and a connection can last for months.
 * So each call's certificate is verified here too, against the file as it is now. */
#pragma once

#include <openssl/sha.h>
#include <openssl/x509.h>

#include "base/array.h"
#include "base/error.h"

#define LD_MAX_PEM_SIZE (4 << 20)
#define LD_REMEMBERED_CERTIFICATES 1024

/* Zeros at first, which trust no one. */
struct ld_authorities {
    X509_STORE *store;
    /* Those that clients have shown. One that resumes a TLS session shows only its own. */
    STACK_OF(X509) * intermediates;
    /* A cache of the certificates that `store` has verified, by their digests. */
    uint8_t verified[LD_REMEMBERED_CERTIFICATES][SHA256_DIGEST_LENGTH];
};

/* Replaces the authorities and lists with the file's whole ones. Fails if one is damaged, or if
 * there is no authority. A damaged list leaves none, since it may name anyone. */
bool ld_authorities_read(struct ld_authorities *authorities, struct ld_bytes file,
                         struct ld_error *error);
void ld_authorities_free(struct ld_authorities *authorities);

/* Takes a client's certificate and the intermediates that came with it, in PEM. Returns NULL if it
 * is trusted, or else a constant sentence for the client. */
const char *ld_authorities_verify(struct ld_authorities *authorities, struct ld_bytes certificate,
                                  struct ld_bytes chain);

/* Appends the file's whole certificates, in PEM, and returns whether there are any. */
bool ld_authorities_extract(struct ld_bytes file, ld_buffer *certificates);
