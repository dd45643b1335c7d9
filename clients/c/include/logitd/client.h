/* A sampler whose sequences live in a logitd service. All of <logitd/logitd.h> works on it, and
 * gives the same tokens as in this process.
 *
 * A client is one stream to one replica, and makes progress during its calls. When the replica
 * dies, hangs, drains or has no room, the client rebuilds its sequences on another and repeats what
 * was unanswered. The results are those that there would have been.
 *
 * gRPC does not survive a fork. In a child of a process that has made a client, each call on a
 * client, logitd_connect too, fails with LOGITD_UNSUPPORTED, and harms nothing of the parent's.
 * The child may free what it inherited. */
#ifndef LOGITD_CLIENT_H
#define LOGITD_CLIENT_H

#include <logitd/logitd.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum logitd_transport {
    LOGITD_TRANSPORT_AUTO,   /* shared memory on a unix: address where it can be had, else inline */
    LOGITD_TRANSPORT_INLINE, /* logits travel in the messages */
    LOGITD_TRANSPORT_SHARED  /* shared memory, also by --shared-memory-socket, or an error */
} logitd_transport;

typedef struct logitd_client_options {
    size_t struct_size;
    logitd_transport transport;
    /* Unless 0, a row goes inline as its largest `top_n` logits, and whole only when the service
     * cannot prove the answer from those. Rows in a shared buffer still go whole. */
    uint32_t top_n;
    /* When false, logitd_open does not wait, and a refusal fails each later use of the sequence. */
    bool wait_for_open;

    /* The most seconds that a call or a step is waited for, moves included. What is unanswered
     * then fails with the last cause and leaves no trace, as do those sequences' later rows. No
     * sequence is lost, and the next call tries again. */
    double timeout;
    /* Seconds of silence after which a replica has hung. They double while that recurs. */
    double patience;
    /* About how many seconds pass between looks for new replicas, or 0 for none. */
    double rebalance;

    /* Each string may be NULL. Files are read again for each connection. */
    bool tls;                    /* on TCP; any of the next four also turns it on */
    const char *tls_ca;          /* a PEM file of authorities to trust, in place of the system's */
    const char *tls_certificate; /* PEM files, for a service that asks for a certificate */
    const char *tls_key;
    const char *tls_server_name; /* to expect in its certificate, in place of the address's host */
    const char *token;           /* a bearer token, */
    const char *token_file;      /* or a file whose first is used */
    /* Unless 0, the token may go without TLS to an address that is not loopback or a unix socket.
     */
    size_t allow_cleartext_token;
} logitd_client_options;

static inline logitd_client_options logitd_client_options_default(void) {
    logitd_client_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.wait_for_open = true;
    options.timeout = 30;
    options.patience = 2;
    options.rebalance = 60;
    return options;
}

/* `address` is HOST:PORT or unix:PATH, and each address of a HOST is a replica. `options` may be
 * NULL. Free with logitd_sampler_free. */
logitd_sampler *logitd_connect(const char *address, const logitd_client_options *options,
                               logitd_error *error);

/* The same for the replicas of all these addresses. */
logitd_sampler *logitd_connect_any(const char *const *addresses, size_t count,
                                   const logitd_client_options *options, logitd_error *error);

/* The rest take a sampler from one of those, and refuse any other. */

/* A vocabulary that the service loaded itself. Only clients can use it. */
logitd_vocabulary *logitd_vocabulary_named(logitd_sampler *client, const char *name,
                                           logitd_error *error);

/* Memory for an engine to write logits into. Over shared memory, rows that lie in it are sampled in
 * place; otherwise it is ordinary memory. It is page-aligned, and lasts no longer than the client.
 * A step borrows its rows: leave them unchanged until the step is ready. After a move it stays
 * valid, but its rows are copied. In a forked child, what was shared reads as zeros. */
void *logitd_buffer_new(logitd_sampler *client, size_t size, logitd_error *error);
/* First waits until the rows that lie in it are answered. */
void logitd_buffer_free(logitd_sampler *client, void *buffer);

/* An empty round trip. */
bool logitd_ping(logitd_sampler *client, logitd_error *error);

/* The address of the replica in use, until the client's next call; or NULL while there is none. */
const char *logitd_client_replica(const logitd_sampler *client);

typedef struct logitd_statistics {
    uint64_t sent_bytes; /* in messages, without the framing of gRPC and HTTP/2 */
    uint64_t received_bytes;
    uint64_t inline_rows; /* these three count each time that a row is sent */
    uint64_t shared_rows;
    uint64_t sparse_rows;
    uint64_t resent_rows;  /* sparse rows that were then needed whole */
    uint64_t uploads;      /* of vocabularies and catalogs */
    uint64_t retried_rows; /* for which a replica had no room */
    uint64_t moves;        /* to a new stream, for whatever cause */
    uint64_t drawn_rows;   /* that a GPU drew, each time that one is sent */
} logitd_statistics;

/* The client's own running totals, or NULL for another sampler. */
const logitd_statistics *logitd_client_statistics(const logitd_sampler *client);

#ifdef __cplusplus
}
#endif

#endif
