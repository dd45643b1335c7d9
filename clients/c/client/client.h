/* The state of a client.
 *
 * Commands and rows wait in the outbox, and are made into a request only when the link can take
 * one. Replies are read whenever any call waits. Functions named ld_stream_ work on the present
 * stream and fail with it; those named ld_client_ go on with another.
 *
 * Each file calls only those below it:
 *
 *     public  backend  plans  commands  the calls
 *     rebalance  failover               outlast a stream
 *     rebuild
 *     placement
 *     buffers
 *     stream                            waits for one event
 *     replies  uploads                  these and all below never wait
 *     catalogs  vocabularies
 *     rows  opening
 *     outbox
 *     encode_step
 *
 * The rest know nothing of this file. */
#pragma once

#include <logitd/client.h>
#include <math.h>

#include "clients/c/client/copies.h"
#include "clients/c/client/decode_plan.h"
#include "clients/c/client/dialer.h"
#include "clients/c/client/history.h"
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
    struct ld_row_logits logits;
    /* What holds the logits, unless they are borrowed from the caller's own memory. */
    struct ld_client_buffer *buffer;
    struct ld_copy *copy;

    bool needed_whole;
    unsigned sendings;

    /* The rest belong to the present stream. */
    struct ld_client_buffer *region; /* where the service reads it, or NULL */
    size_t offset;                   /* in the region */
    struct ld_client_rows *queue;    /* the outbox's that it is in, or NULL */
    unsigned refusals;               /* for want of room */
    unsigned awaited;                /* answers, of which only the last counts */
    TAILQ_ENTRY(ld_client_row) in_outbox;
    TAILQ_ENTRY(ld_client_row) in_client;
    TAILQ_ENTRY(ld_client_row) in_sequence;
};

TAILQ_HEAD(ld_client_rows, ld_client_row);

struct ld_client_sequence {
    logitd_sequence base;
    struct ld_client_history history;
    bool accepted;      /* some replica has accepted it */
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
struct ld_callback {
    void (*take)(void *context, const Logitd__V1__CommandResult *result);
    void *context;
    bool answered;
};

struct ld_client_request {
    uint64_t id;
    ld_buffer commands; /* packed, as a StreamRequest that has nothing else */
    LD_ARRAY(struct ld_callback) callbacks;
    LD_ARRAY(struct ld_client_row *) rows; /* an answered one is NULL */
    size_t unanswered;
    TAILQ_ENTRY(ld_client_request) link;
};

TAILQ_HEAD(ld_client_requests, ld_client_request);

enum ld_upload_kind {
    LD_ASKS_BY_HASH,
    LD_ASKS_BY_NAME,
    LD_SENDS_VOCABULARY,
    LD_SENDS_CATALOG,
};

/* The last command that was to get a vocabulary or a catalog into the service. */
struct ld_upload_state {
    enum ld_upload_kind kind;
    bool busy;
    struct ld_content_hash hash;
    uint32_t size;         /* of a vocabulary that was asked for by name */
    uint64_t holder;       /* the sequence that asks */
    struct ld_error error; /* or LD_OK */
};

/* What has gone wrong since any of the caller's work was last answered. */
struct ld_outage {
    size_t failures;         /* of replicas, in this round */
    unsigned rounds;         /* in which every replica failed */
    double retry_at;         /* until when no replica is tried */
    struct ld_error cause;   /* of the last failure */
    struct ld_error refusal; /* the last for want of room, or LD_OK */
};

/* The search for a replica that the client prefers to its own. */
struct ld_rebalancer {
    struct ld_dialer dialer;
    ld_replicas replicas;
    double due_at;
    uint64_t searches;
};

/* A region that the service has made, and has yet to hand over. */
struct ld_claim {
    uint64_t region; /* 0 if there is none */
    int handle;      /* the platform's */
    double hung_at;  /* by the client's `waited` */
};

struct ld_client {
    logitd_sampler base;
    const struct ld_platform *platform;
    logitd_client_options options;
    struct ld_arena strings; /* of the options */
    logitd_statistics statistics;
    struct ld_client_rows unanswered; /* in the order of submission */
    LIST_HEAD(, ld_client_buffer) buffers;
    struct ld_copies copies;
    struct ld_summariser summariser;
    struct ld_arena reply; /* the last one, unpacked */
    uint64_t last_request;
    uint64_t last_sequence;

    struct ld_addresses addresses;
    ld_replicas replicas;
    struct ld_dialer dialer; /* is busy only while there is no stream */
    struct ld_rebalancer rebalancer;
    struct ld_outage outage;
    bool started; /* it has had a stream */
    /* Deadlines are on a clock that runs only while a call waits. Between calls the client can do
     * nothing, so that time must not count against a step in flight. */
    double waited;
    double deadline;  /* of the present call */
    double moved_at;  /* or 0 */
    double patience;  /* the option's, or more after a hang */
    double polled_at; /* when logitd_ready last said no, or 0 */

    /* The rest belong to the present stream. */
    uint64_t stream; /* its number */
    struct ld_connection connection;
    struct ld_stream_masks masks;
    double silence; /* seconds waited since the last message */
    bool pinged;
    bool moving;  /* it waits for its sequences to be reopened, and no row is queued */
    bool full;    /* the replica has had no room for a command */
    bool crowded; /* it has refused some row so often that another replica should be tried */
    struct ld_client_requests unsent; /* these have commands alone */
    struct ld_client_rows unsent_rows;
    struct ld_client_rows held_rows; /* those that found no room, and their sequences' later ones */
    double release_at;               /* of those */
    struct ld_client_requests sent;
    size_t open_sequences;
    size_t rebuilding; /* accepted sequences whose Open is unanswered */
    bool reopening;    /* it is moving, and some Opens are yet to be queued */
    struct ld_upload_state upload;
    ld_hashes provided;       /* the vocabularies and catalogs that the stream keeps there */
    bool shares;              /* memory with the service, as far as is known */
    size_t first_region_size; /* while that is asked for, or 0 */
    struct ld_claim first_claim;
    struct ld_error first_region_error;
    bool releasing;        /* a region that could not be fetched */
    double next_region_at; /* after a refusal, when to ask again */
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

/* Whether there is a stream; if not, with the cause. */
static inline bool ld_stream_check(const struct ld_client *client, struct ld_error *error) {
    if (!ld_client_has_stream(client)) {
        *error = client->outage.cause;
    }
    return ld_client_has_stream(client);
}

/* Whether there is a stream that can take rows. */
static inline bool ld_client_is_ready(const struct ld_client *client) {
    return ld_client_has_stream(client) && !client->moving;
}

static inline double ld_client_now(const struct ld_client *client) {
    return client->platform->now();
}

static inline double ld_client_time_left(const struct ld_client *client) {
    return client->deadline - client->waited;
}

/* A full fleet would thrash if its streams moved at every refusal. */
static inline bool ld_client_moved_lately(const struct ld_client *client) {
    return client->moved_at > 0 && ld_client_now(client) - client->moved_at < 10;
}

/* The pause after `count` failures. It doubles from 20 ms to 2 s, less up to a quarter that keeps
 * clients out of step. */
static inline double ld_client_backoff(const struct ld_client *client, unsigned count) {
    double longest = fmin(2, client->options.timeout / 4);
    return fmin(0.01 * pow(2, count), longest) * (1 - (double)client->addresses.key * 0x1p-66);
}

static inline void ld_client_waited(struct ld_client *client, double seconds) {
    client->silence += seconds;
    client->waited += seconds;
}

static inline void ld_client_progressed(struct ld_client *client) {
    struct ld_outage *outage = &client->outage;
    outage->failures = outage->rounds = 0;
    outage->refusal.code = LD_OK;
}
