/* TLS for the TCP listeners. The files are read again at each handshake, so a renewed certificate
 * needs no restart. While the certificate and key do not fit together, the last pair that did is
 * used. The clients' authorities are followed apart from those. */
#pragma once

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#endif
#include <pthread.h>

#include "service/security/watched_file.h"

enum ld_tls_file {
    LD_TLS_CERTIFICATE,
    LD_TLS_KEY,
    LD_TLS_CLIENT_CA, /* optional; with it, clients must show a certificate */
    LD_TLS_FILE_COUNT,
};

struct ld_tls {
    const char *const *paths;
    pthread_mutex_t lock;
    struct ld_watched_file authority_file;
    ld_buffer texts[LD_TLS_FILE_COUNT]; /* for gRPC, each followed by NUL */
    uint64_t version;                   /* of those, from 1 */
    char last_fault[LD_MESSAGE_SIZE];   /* so that each is logged once */
};

/* `paths` has one for each kind of file, and is borrowed. Close it whether or not it opens. */
bool ld_tls_open(struct ld_tls *tls, const char *const *paths, struct ld_error *error);
void ld_tls_close(struct ld_tls *tls);

/* Zeros but for `tls`, at first. */
struct ld_tls_listener {
    struct ld_tls *tls;
    uint64_t version; /* that gRPC has */
};

/* `listener` must outlast the server. */
grpc_server_credentials *ld_tls_credentials(struct ld_tls_listener *listener);
