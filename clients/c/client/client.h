/* The state of a client, and the loop that moves it.
 *
 * Commands and rows wait in the outbox, and are made into a request only when gRPC can take one.
 * Replies are read whenever any call waits. */
#pragma once

#include <logitd/client.h>

#include "clients/c/client/link.h"
#include "clients/c/client/summary.h"
#include "clients/c/library/backend.h"
#include "logitd/v1/sampler.pb-c.h"

/* What a request holds beside its commands and rows, with room to spare. */
#define LD_REQUEST_OVERHEAD 256

/* Memory for logits. */
struct ld_client_buffer {
    uint8_t *memory;
    size_t size;
    uint64_t region; /* 0 for memory that is not shared */
    bool staging;    /* the client's own, for copies of rows that lie elsewhere */
    size_t rows;     /* unanswered ones in it */
    LIST_ENTRY(ld_client_buffer) link;
};

struct ld_client_row {
    struct ld_pending_row *row;
    struct ld_client_buffer *buffer; /* may be NULL */
    size_t offset;                   /* in the buffer */
    bool needed_whole;
    bool queued;
    unsigned sendings;
    unsigned awaited; /* answers, of which only the last counts */
    TAILQ_ENTRY(ld_client_row) in_outbox;
    TAILQ_ENTRY(ld_client_row) in_sequence;
};

TAILQ_HEAD(ld_client_rows, ld_client_row);

struct ld_client_sequence {
    logitd_sequence base;
    uint64_t id;
    struct ld_client_rows unanswered;
    LD_ARRAY(int32_t) wanted; /* tokens that the next sparse row should list */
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

struct ld_client {
    logitd_sampler base;
    logitd_client_options options;
    logitd_statistics statistics;
    char *address;
    Logitd__V1__Limits limits;

    struct ld_link *link;
    struct ld_error failure; /* of the stream, once it has one */
    double silence;          /* seconds waited since the service last made progress */
    struct ld_arena reply;   /* the last one, unpacked */

    struct ld_client_requests unsent; /* these have commands alone */
    struct ld_client_rows unsent_rows;
    struct ld_client_requests sent;
    uint64_t last_request;
    uint64_t last_sequence;
    size_t open_sequences;
    LD_ARRAY(struct ld_known_hash) vocabularies; /* and catalogs, that the stream keeps there */

    LIST_HEAD(, ld_client_buffer) buffers;
    bool shares;           /* memory with the service, as far as is known */
    double next_region_at; /* after a refusal, when to ask again */
    struct ld_summariser summariser;
};

extern const struct ld_backend ld_client_backend;

static inline struct ld_client *ld_client_of(logitd_sampler *sampler) {
    return (struct ld_client *)sampler;
}

static inline struct ld_client_sequence *ld_client_sequence_of(logitd_sequence *sequence) {
    return (struct ld_client_sequence *)sequence;
}

static inline bool ld_client_is_alive(const struct ld_client *client) {
    return client->failure.code == LD_OK;
}

/* The same, with the cause. */
bool ld_client_check(const struct ld_client *client, struct ld_error *error);

/* Ends the stream, and fails every unanswered row. No recipient is called after this. */
void ld_client_fail(struct ld_client *client, const struct ld_error *cause);

/* Connects, learns the service's limits, and starts the stream. */
bool ld_client_start(struct ld_client *client, struct ld_error *error);

/* Waits up to `seconds` for one thing to happen, and deals with it. True if something did, and the
 * stream is still alive. */
bool ld_client_turn(struct ld_client *client, double seconds);
/* The same without a limit but the client's timeout, so it is false only for a stream's end. */
bool ld_client_advance(struct ld_client *client);
/* Returns when the whole outbox has been written. */
void ld_client_flush(struct ld_client *client);

/* Sends a command and waits. Returns its result, which lasts until the client's next turn, or NULL
 * if it was refused. */
const Logitd__V1__CommandResult *
ld_client_ask(struct ld_client *client, Logitd__V1__Command *command, struct ld_error *error);
