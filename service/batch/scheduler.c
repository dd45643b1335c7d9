/* An operation waits in its slot until those before it are done, then in its session's ready list
 * until a turn starts it, and after running in its request's finished list until a reply takes it.
 */
#include "service/batch/scheduler.h"

#include "service/batch/fair_queue.h"
#include "service/batch/pins.h"
#include "service/batch/slots.h"

enum {
    /* A reply is cut near this size, well under the 4 MiB that gRPC clients take by default. */
    REPLY_SIZE = 1 << 20,
    FULL_REQUESTS = 1024,
    FULL_BYTES = 64 << 20,
    GROWTH_RESERVE_DIVISOR = 8,
    LAPPED_REQUESTS = 8, /* for which a stream still counts as lapped */
};

struct lane {
    struct ld_operations ready;
    size_t running;
    uint64_t others_submitted; /* requests of other sessions, when it last started an operation */
    struct ld_flow flow;       /* for whoever runs the operations, and never read here */
};

struct ld_session {
    struct ld_scheduler *scheduler;
    const struct ld_session_callbacks *callbacks;
    void *context;
    struct ld_slots slots;
    TAILQ_HEAD(, ld_request) requests;
    uint64_t submitted;    /* requests, ever */
    uint64_t lap_start;    /* the serial of the last request that found it idle */
    uint64_t lapped_until; /* a value of `submitted` */
    size_t request_count;
    size_t request_bytes;
    struct ld_account account;
    size_t counted; /* what the account held when it was last added to the scheduler's total */
    enum {
        FRESH,
        REBUILDING, /* it has opened a sequence with an output, and has sent no row */
        STEPPING,
    } phase;
    struct lane lanes[LD_LANE_COUNT];
    struct ld_pins pins;
    struct ld_mask_slots mask_slots;
    bool paused;
    bool cancelled;
    bool due;
    TAILQ_ENTRY(ld_session) link;
};

void ld_scheduler_init(struct ld_scheduler *scheduler, struct ld_registry *registry) {
    *scheduler = (struct ld_scheduler){
        .registry = registry,
        .queue_limit = SIZE_MAX,
        .sequence_room = SIZE_MAX,
        .windows = {[LD_LANE_SAMPLE] = 256, [LD_LANE_MASK] = 32, [LD_LANE_COMPILE] = 2}};
    TAILQ_INIT(&scheduler->due);
}

struct ld_session *ld_session_new(struct ld_scheduler *scheduler,
                                  const struct ld_session_callbacks *callbacks, void *context) {
    struct ld_session *session = calloc(1, sizeof *session);
    if (session != NULL) {
        session->scheduler = scheduler;
        session->callbacks = callbacks;
        session->context = context;
        ld_account_init(&session->account, scheduler->sequence_room / 2);
        TAILQ_INIT(&session->requests);
        for (size_t lane = 0; lane < LD_LANE_COUNT; lane++) {
            STAILQ_INIT(&session->lanes[lane].ready);
            ld_flow_init(&session->lanes[lane].flow);
        }
    }
    return session;
}

static void mark_due(struct ld_session *session) {
    if (!session->due) {
        session->due = true;
        TAILQ_INSERT_TAIL(&session->scheduler->due, session, link);
    }
}

static bool holds_reply(const struct ld_operation *operation) {
    return operation->request != NULL && operation->lane != LD_LANE_COMPILE;
}

static void finish(struct ld_operation *operation) {
    struct ld_request *request = operation->request;
    STAILQ_INSERT_TAIL(&request->finished, operation, link);
    request->finished_size += ld_operation_reply_size(operation);
}

/* A session is lapped when another starts a request, has it answered and comes back, all while this
 * one waits. Streams of like batches seldom do that to each other, so they keep all the threads. */
static void start_lap(struct ld_session *session, uint64_t serial) {
    struct ld_scheduler *scheduler = session->scheduler;
    if (session->lap_start > scheduler->latest_lap) {
        scheduler->latest_lap = session->lap_start;
    }
    session->lap_start = serial;
}

static void notice_lap(struct ld_session *session) {
    const struct ld_request *oldest = TAILQ_FIRST(&session->requests);
    if (oldest != NULL && oldest->serial < session->scheduler->latest_lap) {
        session->lapped_until = session->submitted + LAPPED_REQUESTS;
    }
}

static bool is_lapped(const struct ld_session *session) {
    return session->submitted < session->lapped_until;
}

/* A lapped stream's constrained rows go where their masks do, so that one limit holds for both. */
static enum ld_lane lane_for(const struct ld_session *session,
                             const struct ld_operation *operation) {
    bool follows_masks = is_lapped(session) && operation->action == LD_ACTION_ROW &&
                         ld_sequence_is_constrained(operation->sequence);
    return follows_masks ? LD_LANE_MASK : ld_operation_lane(operation);
}

/* Gives an operation its slot's turn. */
static void make_ready(struct ld_sequence_slot *slot, struct ld_operation *operation) {
    slot->busy = true;
    operation->sequence = slot->sequence;
    operation->cancelled = &slot->cancelled;
    operation->lane = lane_for(slot->session, operation);
    slot->compiling = operation->lane == LD_LANE_COMPILE && operation->action == LD_ACTION_OPEN;
    if (operation->action == LD_ACTION_ROW) {
        operation->vocabulary = ld_vocabulary_retain(ld_sequence_vocabulary(slot->sequence));
    }
    if (holds_reply(operation)) {
        operation->request->active++;
    }
    slot->session->scheduler->operation_count++;
    STAILQ_INSERT_TAIL(&slot->session->lanes[operation->lane].ready, operation, link);
}

/* Fills a slot with what an open or a fork made. */
static void settle(struct ld_sequence_slot *slot, const struct ld_operation *operation) {
    slot->sequence = operation->opened;
    slot->refusal = operation->error;
    if (slot->sequence != NULL) {
        slot->session->scheduler->sequence_count++;
    }
}

static void free_slot(struct ld_sequence_slot *slot) {
    slot->session->scheduler->sequence_count -= slot->sequence != NULL;
    ld_slot_free(slot);
}

/* Whether the operation's result is known without running it. */
static bool is_decided(const struct ld_sequence_slot *slot, struct ld_operation *operation) {
    if (operation->action == LD_ACTION_CLOSE) {
        return true;
    }
    if (!ld_operation_failed(operation) && slot->refusal.code != LD_OK) {
        operation->error = slot->refusal;
    }
    return ld_operation_failed(operation);
}

/* Moves an idle slot on: to its next operation, to its next mask, or to its end. The slots of forks
 * that fail on the way are added to `forks`, as their operations, for the caller to move on too. */
static void advance_one(struct ld_sequence_slot *slot, struct ld_operations *forks) {
    slot->busy = false;
    struct ld_operation *operation;
    while ((operation = ld_operations_take(&slot->waiting)) != NULL) {
        if (!is_decided(slot, operation)) {
            make_ready(slot, operation);
            return;
        }
        if (operation->action == LD_ACTION_OPEN) {
            settle(slot, operation);
        }
        if (operation->fork_slot != NULL) {
            STAILQ_INSERT_TAIL(forks, operation, link);
        } else {
            finish(operation);
        }
    }
    if (slot->closed) {
        free_slot(slot);
    } else if (slot->sequence != NULL && ld_sequence_needs_preparing(slot->sequence)) {
        slot->prepare = (struct ld_operation){.action = LD_ACTION_PREPARE, .slot = slot};
        make_ready(slot, &slot->prepare);
    }
}

static void advance(struct ld_sequence_slot *slot) {
    struct ld_operations forks = STAILQ_HEAD_INITIALIZER(forks);
    slot->compiling = false;
    advance_one(slot, &forks);
    struct ld_operation *fork;
    while ((fork = ld_operations_take(&forks)) != NULL) {
        finish(fork);
        settle(fork->fork_slot, fork);
        advance_one(fork->fork_slot, &forks);
    }
}

/* Finds or makes the slot in which an operation waits. Returns NULL when it has none, and then it
 * has its result already. */
static struct ld_sequence_slot *assign_slot(struct ld_session *session,
                                            struct ld_operation *operation) {
    if (operation->action == LD_ACTION_CREATE_REGION ||
        operation->action == LD_ACTION_RELEASE_REGION) {
        return NULL;
    }
    struct ld_error error;
    struct ld_sequence_slot *slot;
    if (ld_operation_is_upload(operation)) {
        slot = ld_slots_add_closed(&session->slots, &error);
    } else if (operation->action == LD_ACTION_OPEN) {
        slot = ld_slots_add(&session->slots, operation->sequence_id, &error);
    } else {
        slot = ld_slots_find(&session->slots, operation->sequence_id, &error);
    }
    if (slot != NULL) {
        slot->session = session;
    } else if (!ld_operation_failed(operation)) {
        operation->error = error;
    }
    return slot;
}

static bool has_output(const struct ld_open *open) {
    return open->output.count > 0 ||
           (open->options.beams != NULL && open->options.beams->saved_count > 0);
}

/* Does what cannot wait for the operation's turn, because later commands depend on it. */
static void admit(struct ld_session *session, struct ld_operation *operation) {
    struct ld_sequence_slot *slot = operation->slot;
    if (ld_operation_failed(operation)) {
        return;
    }
    if (operation->action == LD_ACTION_OPEN) {
        ld_open_resolve(operation, session->scheduler->registry);
        if (session->phase == FRESH && has_output(operation->open)) {
            session->phase = REBUILDING;
        }
        operation->rebuilds = session->phase == REBUILDING || has_output(operation->open);
    } else if (operation->action == LD_ACTION_ROW) {
        session->phase = STEPPING;
    } else if (operation->action == LD_ACTION_FORK) {
        operation->fork_slot =
            ld_slots_add(&session->slots, operation->fork.sequence_id, &operation->error);
        if (operation->fork_slot != NULL) {
            operation->fork_slot->session = session;
            operation->fork_slot->busy = true;
        }
    } else if (operation->action == LD_ACTION_CLOSE) {
        ld_slots_close(&session->slots, slot);
        if (slot->compiling && STAILQ_EMPTY(&slot->waiting)) {
            atomic_store(&slot->cancelled, true);
        }
    }
}

static size_t weight_of(const struct ld_request *request) {
    return ld_slices_size(request->message) + request->arena.size;
}

void ld_session_submit(struct ld_session *session, struct ld_request *request) {
    TAILQ_INSERT_TAIL(&session->requests, request, link);
    session->submitted++;
    request->serial = ++session->scheduler->submitted;
    if (ld_session_is_idle(session)) {
        start_lap(session, request->serial);
    }
    session->request_count++;
    session->request_bytes += weight_of(request);
    session->scheduler->queued_bytes += weight_of(request);
    request->unanswered = request->operation_count;
    for (size_t i = 0; i < request->operation_count; i++) {
        struct ld_operation *operation = &request->operations[i];
        operation->request = request;
        struct ld_sequence_slot *slot = operation->slot = assign_slot(session, operation);
        if (slot == NULL) {
            finish(operation);
            continue;
        }
        admit(session, operation);
        STAILQ_INSERT_TAIL(&slot->waiting, operation, link);
        if (!slot->busy) {
            advance(slot);
        }
    }
    mark_due(session);
}

void ld_scheduler_complete(struct ld_operation *operation) {
    struct ld_sequence_slot *slot = operation->slot;
    struct ld_session *session = slot->session;
    session->lanes[operation->lane].running--;
    session->scheduler->operation_count--;
    mark_due(session);
    if (operation->action == LD_ACTION_OPEN) {
        settle(slot, operation);
    } else if (ld_operation_is_upload(operation) && !ld_operation_failed(operation)) {
        ld_pins_add(&session->pins, session->scheduler->registry, operation);
    }
    if (operation->request != NULL) {
        operation->request->active -= holds_reply(operation);
        finish(operation);
    }
    if (operation->fork_slot != NULL) {
        settle(operation->fork_slot, operation);
        advance(operation->fork_slot);
    }
    advance(slot);
}

void ld_session_unpin(struct ld_session *session, struct ld_bytes hash) {
    ld_pins_remove(&session->pins, session->scheduler->registry, hash);
}

void ld_session_pause(struct ld_session *session, bool paused) {
    if (session->paused && !paused) {
        mark_due(session);
    }
    session->paused = paused;
}

void ld_session_cancel(struct ld_session *session) {
    session->cancelled = true;
    struct ld_sequence_slot *next;
    for (struct ld_sequence_slot *slot = LIST_FIRST(&session->slots.all); slot != NULL;
         slot = next) {
        next = LIST_NEXT(slot, link);
        ld_slots_close(&session->slots, slot);
        atomic_store(&slot->cancelled, true);
        if (!slot->busy) {
            free_slot(slot);
        }
    }
    mark_due(session);
}

bool ld_session_is_idle(const struct ld_session *session) {
    return session->request_count == 0;
}

bool ld_session_is_full(const struct ld_session *session) {
    return session->request_count >= FULL_REQUESTS || session->request_bytes >= FULL_BYTES ||
           (session->request_count > 0 && ld_scheduler_is_crowded(session->scheduler));
}

/* A request's answers wait for those of its operations that will not be long. */
static bool reply_is_due(const struct ld_request *request) {
    return request->unanswered == 0 ||
           (request->finished_size > 0 &&
            (request->active == 0 || request->finished_size >= REPLY_SIZE));
}

static void send_reply(struct ld_session *session, struct ld_request *request) {
    struct ld_operations answers = STAILQ_HEAD_INITIALIZER(answers);
    struct ld_reply reply = {
        .request = request, .operations = &answers, .mask_slots = &session->mask_slots};
    struct ld_operation *operation;
    size_t size = 0;
    while (size < REPLY_SIZE && (operation = ld_operations_take(&request->finished)) != NULL) {
        STAILQ_INSERT_TAIL(&answers, operation, link);
        size += ld_operation_reply_size(operation);
        reply.count++;
    }
    request->unanswered -= reply.count;
    request->finished_size -= size;
    reply.done = request->unanswered == 0;
    if (!session->cancelled && (reply.done || !request->one_reply)) {
        session->callbacks->reply(session->context, &reply);
    }
    while (!request->one_reply && (operation = ld_operations_take(&answers)) != NULL) {
        ld_operation_clear(operation);
    }
}

/* When one request replies, all before it give up what they have too: otherwise a sequence's later
 * answer could overtake its earlier one. Returns whether any request is done. */
static bool send_replies(struct ld_session *session) {
    struct ld_request *end = TAILQ_FIRST(&session->requests);
    struct ld_request *request;
    TAILQ_FOREACH(request, &session->requests, link) {
        end = reply_is_due(request) ? TAILQ_NEXT(request, link) : end;
    }
    size_t count_before = session->request_count;
    struct ld_request *next;
    for (request = TAILQ_FIRST(&session->requests); request != end; request = next) {
        next = TAILQ_NEXT(request, link);
        if (request->operation_count == 0) {
            send_reply(session, request);
        }
        while (!STAILQ_EMPTY(&request->finished)) {
            send_reply(session, request);
        }
        if (request->unanswered == 0) {
            TAILQ_REMOVE(&session->requests, request, link);
            session->request_count--;
            session->request_bytes -= weight_of(request);
            session->scheduler->queued_bytes -= weight_of(request);
            ld_request_free(request);
        }
    }
    return session->request_count < count_before;
}

static void count_memory(struct ld_session *session) {
    size_t used = ld_account_used(&session->account);
    session->scheduler->sequence_memory += used - session->counted;
    session->counted = used;
}

/* A stream may take half of what the others leave, so a newcomer always finds room. New sequences
 * stop short of that, so that those under way can grow. Rebuilt ones have grown already. */
static size_t share_of(const struct ld_session *session, const struct ld_operation *operation) {
    const struct ld_scheduler *scheduler = session->scheduler;
    size_t others = scheduler->sequence_memory - session->counted;
    size_t share = others < scheduler->sequence_room ? (scheduler->sequence_room - others) / 2 : 0;
    bool is_new = operation->action == LD_ACTION_FORK ||
                  (operation->action == LD_ACTION_OPEN && !operation->rebuilds);
    return is_new ? share - share / GROWTH_RESERVE_DIVISOR : share;
}

static void start_ready(struct ld_session *session, enum ld_lane kind,
                        struct ld_operations *batch) {
    struct lane *lane = &session->lanes[kind];
    uint64_t others_submitted = session->scheduler->submitted - session->submitted;
    bool contended = others_submitted != lane->others_submitted;
    struct ld_operation *operation;
    while (lane->running < session->scheduler->windows[kind] &&
           (operation = ld_operations_take(&lane->ready)) != NULL) {
        lane->others_submitted = others_submitted;
        operation->contended = contended;
        operation->lapped = is_lapped(session);
        operation->flow = &lane->flow;
        operation->account = &session->account;
        operation->share = share_of(session, operation);
        STAILQ_INSERT_TAIL(batch, operation, link);
        lane->running++;
    }
}

static void end_session(struct ld_session *session) {
    ld_pins_free(&session->pins, session->scheduler->registry);
    ld_table_free(&session->slots.by_id);
    ld_account_free(&session->account);
    free(session->mask_slots.entries);
    const struct ld_session_callbacks *callbacks = session->callbacks;
    void *context = session->context;
    free(session);
    callbacks->ended(context);
}

void ld_scheduler_turn(struct ld_scheduler *scheduler, struct ld_batch *batch) {
    for (size_t lane = 0; lane < LD_LANE_COUNT; lane++) {
        STAILQ_INIT(&batch->lanes[lane]);
    }
    struct ld_session *session;
    while ((session = TAILQ_FIRST(&scheduler->due)) != NULL) {
        TAILQ_REMOVE(&scheduler->due, session, link);
        notice_lap(session);
        if (send_replies(session) && !session->cancelled) {
            session->callbacks->progressed(session->context);
        }
        session->due = false;
        count_memory(session);
        bool may_start = !session->paused || session->cancelled;
        for (size_t lane = 0; may_start && lane < LD_LANE_COUNT; lane++) {
            start_ready(session, lane, &batch->lanes[lane]);
        }
        if (session->cancelled && ld_session_is_idle(session) && LIST_EMPTY(&session->slots.all)) {
            end_session(session);
        }
    }
}
