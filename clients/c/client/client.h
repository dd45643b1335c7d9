/* The state of a client.
 *
 * Commands and rows wait in the outbox, and are made into a request only when gRPC can take one.
 * Replies are read whenever any call waits. Functions named ld_stream_ work on the present stream
 * and fail with it; those named ld_client_ go on with another. */
#pragma once

#include <logitd/client.h>

#include "clients/c/client/history.h"
#include "clients/c/client/scout.h"
#include "clients/c/client/summary.h"

/* Memory for logits. */
struct ld_client_buffer {
    uint8_t *memory;
    size_t size;
    uint64_t region; /* 0 unless it is shared on the present stream */
    bool staging;    /* the client's own, for copies of rows that lie elsewhere */
    size_t rows;     /* references from unanswered rows */
    LIST_ENTRY(ld_client_buffer) link;
};

struct ld_client_row {
    struct ld_pending_row *row;
    struct ld_client_buffer *home;   /* the caller's buffer that it lies in, or NULL */
    struct ld_client_buffer *region; /* where the service reads it, or NULL */
    size_t offset;                   /* in the region */
    bool needed_whole;
    bool queued;
    unsigned sendings;
    unsigned refusals; /* for want of room */
    unsigned awaited;  /* answers, of which only the last counts */
    TAILQ_ENTRY(ld_client_row) in_outbox;
    TAILQ_ENTRY(ld_client_row) in_client;
    TAILQ_ENTRY(ld_client_row) in_sequence;
};

TAILQ_HEAD(ld_client_rows, ld_client_row);

struct ld_client_sequence {
    logitd_sequence base;
    struct ld_client_history history;
    bool proven;        /* some replica has accepted it */
    bool wants_details; /* which no sparse row settles */
    struct ld_client_rows unanswered;
    LD_ARRAY(int32_t) wanted; /* tokens that the next sparse row should list */

    /* The rest hold while `stream` is the client's. */
    uint64_t stream;
    uint64_t id;                       /* 0, which no sequence has, if it could not be sent */
    struct ld_client_request *opening; /* holds its Open, while that is unanswered */
    size_t opening_index;
    struct ld_error refusal; /* of that Open, or LD_OK */
};

/* Who gets a command's result. With no function, nobody. */
struct ld_recipient {
    void (*take)(void *context, const Logitd__V1__CommandResult *result);
    void *context;
    bool answered;
};

struct ld_client_request {
    uint64_t id;
    ld_buffer commands; /* packed, as a StreamRequest that has nothing else */
    LD_ARRAY(struct ld_recipient) recipients;
    LD_ARRAY(struct ld_client_row *) rows; /* an answered one is NULL */
    size_t unanswered;
    TAILQ_ENTRY(ld_client_request) link;
};

TAILQ_HEAD(ld_client_requests, ld_client_request);

struct ld_known_hash {
    uint8_t bytes[LD_VOCABULARY_HASH_SIZE];
};

/* What has gone wrong since any of the caller's work was last answered. */
struct ld_trouble {
    double seconds;          /* waited; the timeout applies to these */
    size_t failures;         /* of replicas, in this round */
    unsigned rounds;         /* in which every replica failed */
    struct ld_error cause;   /* of the last failure */
    struct ld_error refusal; /* the last for want of room, or LD_OK */
};

struct ld_client {
    logitd_sampler base;
    logitd_client_options options;
    struct ld_arena strings; /* of the options */
    logitd_statistics statistics;
    struct ld_client_rows unanswered; /* in the order of submission */
    LIST_HEAD(, ld_client_buffer) buffers;
    struct ld_summariser summariser;
    struct ld_arena reply; /* the last one, unpacked */
    uint64_t last_request;
    uint64_t last_sequence;

    struct ld_addresses addresses;
    ld_replicas replicas;
    struct ld_scout scout;
    struct ld_trouble trouble;
    bool started;     /* it has had a stream */
    double patience;  /* the option's, or more after a hang */
    double resume_at; /* until when no row is sent and no replica tried */
    double polled_at; /* when logitd_ready last said no, or 0 */

    /* The rest belong to the present stream. */
    uint64_t stream; /* its number */
    struct ld_connection connection;
    double silence; /* seconds waited since the last message */
    bool pinged;
    unsigned refusals;                /* the most that any row of the last reply has had */
    struct ld_client_requests unsent; /* these have commands alone */
    struct ld_client_rows unsent_rows;
    struct ld_client_requests sent;
    size_t open_sequences;
    size_t rebuilding;                           /* proven sequences whose Open is unanswered */
    LD_ARRAY(struct ld_known_hash) vocabularies; /* and catalogs, that the stream keeps there */
    bool shares;                                 /* memory with the service, as far as is known */
    double next_region_at;                       /* after a refusal, when to ask again */
};

extern const struct ld_backend ld_client_backend;

static inline struct ld_client *ld_client_of(logitd_sampler *sampler) {
    return (struct ld_client *)sampler;
}

static inline struct ld_client_sequence *ld_client_sequence_of(logitd_sequence *sequence) {
    return (struct ld_client_sequence *)sequence;
}

static inline bool ld_client_has_stream(const struct ld_client *client) {
    return client->connection.link != NULL;
}

static inline void ld_client_waited(struct ld_client *client, double seconds) {
    client->silence += seconds;
    client->trouble.seconds += seconds;
}

static inline void ld_client_progressed(struct ld_client *client) {
    struct ld_trouble *trouble = &client->trouble;
    trouble->seconds = 0;
    trouble->failures = trouble->rounds = 0;
    trouble->refusal.code = LD_OK;
}
