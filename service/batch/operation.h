/* One command or row of a request: what it asks, the work of doing it, and its result. An operation
 * completes exactly once, even when it is refused or its stream has gone. */
#pragma once

#include <sys/queue.h>

#include "mask/catalog/columns.h"
#include "sequence/sequence.h"
#include "service/batch/registry.h"

enum ld_action {
    LD_ACTION_NONE, /* a command that could not be understood */
    LD_ACTION_OPEN,
    LD_ACTION_CLOSE,
    LD_ACTION_APPEND,
    LD_ACTION_REWIND,
    LD_ACTION_OUTPUT,
    LD_ACTION_FORK,
    LD_ACTION_MASK,
    LD_ACTION_PLAN,
    LD_ACTION_MESSAGE,
    LD_ACTION_UPLOAD,
    LD_ACTION_UPLOAD_CATALOG,
    LD_ACTION_CREATE_REGION, /* these two are done before the request is submitted */
    LD_ACTION_RELEASE_REGION,
    LD_ACTION_ROW,
    LD_ACTION_PREPARE, /* the scheduler's own: the next mask, ahead of its row */
};

/* Work of each kind has threads of its own, so that it never queues behind a slower kind. */
enum ld_lane {
    LD_LANE_SAMPLE,  /* rows whose mask is ready, and other short work */
    LD_LANE_MASK,    /* whatever has a mask to compute */
    LD_LANE_COMPILE, /* whatever may take so long that no reply waits for it */
    LD_LANE_COUNT,
};

struct ld_open {
    struct ld_vocabulary_key vocabulary;
    struct ld_catalog_key catalog; /* its text is NULL unless there is one to find */
    const struct ld_catalog_columns *catalog_items; /* or one to make; may be NULL */
    struct ld_sequence_options options;             /* without the vocabulary and the catalog */
    struct ld_token_list output;
    struct ld_bytes checkpoint;
};

struct ld_upload {
    enum {
        LD_UPLOAD_BARE,
        LD_UPLOAD_PIECES,
        LD_UPLOAD_FILE,
    } form;
    struct ld_bytes data; /* the file, or the pieces end to end */
    const uint32_t *piece_sizes;
    size_t piece_count;
    struct ld_vocabulary_options options;
};

#define LD_TICKET_SIZE 16

struct ld_region_info {
    uint64_t id;
    uint64_t size;
    const char *socket;
    uint8_t ticket[LD_TICKET_SIZE];
};

/* What running an operation took. Whoever runs it may set this; times are in nanoseconds. */
struct ld_cost {
    uint64_t queued;
    uint64_t started;
    uint64_t ended;
};

struct ld_operation {
    enum ld_action action;
    uint32_t index; /* among its request's commands, or its rows */
    uint64_t sequence_id;
    union {
        const struct ld_open *open;
        const struct ld_upload *upload;
        struct {
            struct ld_token_list tokens;
            struct ld_bytes checkpoint;
        };
        const struct ld_catalog_columns *catalog_items;
        uint32_t rewind_count;
        bool mask_as_list;
        struct ld_plan_request plan;
        struct {
            uint64_t sequence_id;
            uint64_t seed;
        } fork;
        struct ld_region_info region;
        struct ld_step step;
    };

    bool picked_seed; /* the service chose an open's or a fork's, so its result reports it */

    /* The result. An operation that arrives with an error is answered in its turn, and not run. */
    struct ld_error error;
    struct ld_answer answer;
    struct ld_vocabulary *vocabulary; /* a reference to the sequence's, or to the upload */
    struct ld_catalog *catalog;       /* the same, for an open or an upload */
    struct ld_sequence *opened;       /* by an open or a fork */
    struct ld_cost cost;

    /* Set by the scheduler before the operation runs. */
    struct ld_sequence *sequence;
    const atomic_bool *cancelled;
    enum ld_lane lane;
    struct ld_flow *flow; /* its stream's, in that lane */
    bool contended;       /* other streams have sent work since its flow last got any */
    bool lapped;          /* lately, another stream took whole steps during one of its stream's */
    struct ld_account *account; /* its stream's */
    size_t share;               /* new work is refused if the account would hold more */
    bool rebuilds;              /* an open, of a sequence that may have been under way elsewhere */
    struct ld_request *request;
    struct ld_sequence_slot *slot;
    struct ld_sequence_slot *fork_slot;
    STAILQ_ENTRY(ld_operation) link;
};

STAILQ_HEAD(ld_operations, ld_operation);

static inline bool ld_operation_failed(const struct ld_operation *operation) {
    return operation->error.code != LD_OK;
}

static inline bool ld_operation_is_upload(const struct ld_operation *operation) {
    return operation->action == LD_ACTION_UPLOAD || operation->action == LD_ACTION_UPLOAD_CATALOG;
}

/* An append of more tokens is no step of a generation: replaying them through a matcher takes about
 * as long as a batch of rows. */
#define LD_LONG_APPEND 256

static inline bool ld_operation_is_long_append(const struct ld_operation *operation) {
    return operation->action == LD_ACTION_APPEND && operation->tokens.count > LD_LONG_APPEND;
}

/* Whether it can be refused for lack of memory without stalling a sequence that is under way. */
static inline bool ld_operation_is_new_work(const struct ld_operation *operation) {
    return operation->action == LD_ACTION_OPEN || operation->action == LD_ACTION_FORK ||
           ld_operation_is_upload(operation) || ld_operation_is_long_append(operation);
}

/* Removes and returns the first of a list, or NULL. */
static inline struct ld_operation *ld_operations_take(struct ld_operations *list) {
    struct ld_operation *first = STAILQ_FIRST(list);
    if (first != NULL) {
        STAILQ_REMOVE_HEAD(list, link);
    }
    return first;
}

/* Finds an open's vocabulary and catalog, or fails it. */
void ld_open_resolve(struct ld_operation *operation, struct ld_registry *registry);

enum ld_lane ld_operation_lane(const struct ld_operation *operation);
/* Whether it takes no longer than handing it to another thread and back would. */
bool ld_operation_is_quick(const struct ld_operation *operation);

/* Does the work, on any thread. It touches the operation and its sequence alone. */
void ld_operation_run(struct ld_operation *operation, struct ld_compiler *compiler,
                      struct ld_workspace *workspace);

/* About how many bytes the result takes in a reply. */
size_t ld_operation_reply_size(const struct ld_operation *operation);
/* Frees the result. It may be called again. */
void ld_operation_clear(struct ld_operation *operation);
