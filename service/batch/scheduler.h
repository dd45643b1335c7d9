/* Decides which operations run and when replies go out, for all streams at once. It does no I/O,
 * starts no thread and reads no clock: one thread calls it, and runs or hands on what it gathers.
 *
 * Submitting, completing and cancelling only change state. Callbacks are made in
 * ld_scheduler_turn alone, and may pause or cancel any session. */
#pragma once

#include "sequence/mask_slots.h"
#include "service/batch/request.h"

/* Some answers to one request. They are freed when the callback returns. */
struct ld_reply {
    const struct ld_request *request;
    const struct ld_operations *operations;
    struct ld_mask_slots *mask_slots; /* its stream's */
    size_t count;
    bool done;
};

struct ld_session_callbacks {
    /* Not called once the session is cancelled. */
    void (*reply)(void *context, const struct ld_reply *reply);
    /* The session has answered or dropped some request, and is not cancelled. */
    void (*progressed)(void *context);
    /* A cancelled session has no work left, and has been freed. */
    void (*ended)(void *context);
};

/* What the scheduler keeps for one stream or unary call. */
struct ld_session;

struct ld_scheduler {
    struct ld_registry *registry;
    TAILQ_HEAD(, ld_session) due; /* sessions to look at in the next turn */
    uint64_t submitted;           /* requests, ever */
    uint64_t latest_lap; /* the greatest serial of a request that its session has followed with
                            another, once idle */
    size_t sequence_count;
    size_t operation_count; /* that are ready or running */
    /* Bytes of unanswered requests. The owner may add those of unsent replies. Past the limit,
     * which is at first SIZE_MAX, each session holds one request at a time. */
    size_t queued_bytes;
    size_t queue_limit;
    /* Bytes that the sequences of all sessions hold, and the room that they share, which is at
     * first SIZE_MAX. A session's limit is half of the room at the time that it is made. */
    size_t sequence_memory;
    size_t sequence_room;
    /* Operations of one session that run or queue for a thread at once. This bounds the results
     * that wait for a reply, and the work that goes on once a session is paused. */
    size_t windows[LD_LANE_COUNT];
};

/* The operations that a turn starts, from every session. */
struct ld_batch {
    struct ld_operations lanes[LD_LANE_COUNT];
};

void ld_scheduler_init(struct ld_scheduler *scheduler, struct ld_registry *registry);

static inline bool ld_scheduler_is_due(const struct ld_scheduler *scheduler) {
    return !TAILQ_EMPTY(&scheduler->due);
}

static inline bool ld_scheduler_is_crowded(const struct ld_scheduler *scheduler) {
    return scheduler->queued_bytes >= scheduler->queue_limit;
}

/* Sends the replies that are due, and fills `batch` with what can run now. Each operation in it
 * must be given to ld_operation_run, and then to ld_scheduler_complete. */
void ld_scheduler_turn(struct ld_scheduler *scheduler, struct ld_batch *batch);
void ld_scheduler_complete(struct ld_operation *operation);

/* Returns NULL when memory runs out. A session lasts until it is cancelled and has ended. */
struct ld_session *ld_session_new(struct ld_scheduler *scheduler,
                                  const struct ld_session_callbacks *callbacks, void *context);
/* Takes the request. The session must not be cancelled. */
void ld_session_submit(struct ld_session *session, struct ld_request *request);
/* A paused session starts no operation, so that a slow reader's replies cannot pile up. */
void ld_session_pause(struct ld_session *session, bool paused);
/* Lets its upload with that hash be dropped when room is needed. */
void ld_session_unpin(struct ld_session *session, struct ld_bytes hash);
/* Closes its sequences and drops its work. It may be called again until the session has ended. */
void ld_session_cancel(struct ld_session *session);

/* Whether every request has been answered. */
bool ld_session_is_idle(const struct ld_session *session);
/* Whether it holds so many requests that no more should be read yet. */
bool ld_session_is_full(const struct ld_session *session);
