/* Every event changes a few flags and then calls `proceed`, which starts whatever they allow. */
#include "service/server/call.h"

#include <grpc/support/alloc.h>
#include <stdio.h>

#include "service/process/journal.h"
#include "service/server/admission.h"
#include "service/server/buffer.h"
#include "service/server/decode_job.h"

enum {
    /* With this much unsent, a call neither reads nor works until its client catches up. */
    BACKLOG_SIZE = 16 << 20,
    CROWDED_BACKLOG_SIZE = 64 << 10, /* the same, while the service has too much queued */
    /* What a queued message costs besides its bytes. */
    MESSAGE_OVERHEAD = 512,
    /* Thousands of certificates take seconds to verify, so they are spread over several polls. */
    ACCESS_CHECK_NANOSECONDS = 50000000,
};

struct outgoing {
    grpc_byte_buffer *buffer;
    size_t cost;
    STAILQ_ENTRY(outgoing) link;
};

struct ld_call {
    struct ld_server *server;
    const struct ld_method *method;
    grpc_call *handle;
    char *peer; /* gRPC forgets it when the call is cancelled */
    grpc_call_details details;
    grpc_metadata_array metadata;
    struct ld_caller caller;    /* nothing is read while it has a refusal */
    struct ld_session *session; /* from its first submitted request */
    struct ld_regions regions;

    struct ld_event accepted, received, sent, ended, closed;
    unsigned outstanding; /* of those */
    int was_cancelled;

    struct ld_reservation reservation;
    grpc_byte_buffer *incoming;
    grpc_byte_buffer *held; /* from a read that was under way when the caller got a refusal */
    struct ld_decode_job decode_job;
    STAILQ_HEAD(, outgoing) backlog; /* while `writing`, the first is with gRPC */
    size_t backlog_size;

    bool admitted;
    bool reading;
    bool decoding;
    bool writing;
    bool read_all;
    bool ending; /* it has its status */
    bool over;   /* nothing more can be sent */
    bool gone;   /* gRPC has closed it */
    grpc_status_code status;
    char status_message[LD_MESSAGE_SIZE];
    LIST_ENTRY(ld_call) link;
};

static void abort_call(struct ld_call *call, grpc_status_code code, const char *message) {
    call->over = true;
    call->status = code;
    grpc_call_cancel_with_status(call->handle, code, message, NULL);
}

static void start(struct ld_call *call, const grpc_op *operations, size_t count,
                  struct ld_event *event) {
    if (grpc_call_start_batch(call->handle, operations, count, ld_event_arm(event), NULL) ==
        GRPC_CALL_OK) {
        call->outstanding++;
    } else {
        abort_call(call, GRPC_STATUS_INTERNAL, "gRPC refused an operation");
    }
}

static void start_reading(struct ld_call *call) {
    call->reading = true;
    grpc_op read = {.op = GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &call->incoming};
    start(call, &read, 1, &call->received);
}

static void start_writing(struct ld_call *call) {
    call->writing = true;
    grpc_op write = {.op = GRPC_OP_SEND_MESSAGE,
                     .data.send_message.send_message = STAILQ_FIRST(&call->backlog)->buffer};
    start(call, &write, 1, &call->sent);
}

static void send_status(struct ld_call *call) {
    call->over = true;
    grpc_slice message = grpc_slice_from_copied_string(call->status_message);
    grpc_op status = {
        .op = GRPC_OP_SEND_STATUS_FROM_SERVER,
        .data.send_status_from_server = {.status = call->status, .status_details = &message}};
    start(call, &status, 1, &call->ended);
    grpc_slice_unref(message);
}

static void drop_first_outgoing(struct ld_call *call) {
    struct outgoing *first = STAILQ_FIRST(&call->backlog);
    STAILQ_REMOVE_HEAD(&call->backlog, link);
    call->backlog_size -= first->cost;
    call->server->engine.scheduler.queued_bytes -= first->cost;
    grpc_byte_buffer_destroy(first->buffer);
    free(first);
}

/* The status's message is left out, since it may quote what the client sent. */
static void record_end(const struct ld_call *call) {
    grpc_status_code status = call->status == GRPC_STATUS_OK && call->was_cancelled
                                  ? GRPC_STATUS_CANCELLED
                                  : call->status;
    bool ordinary = status == GRPC_STATUS_OK || status == GRPC_STATUS_CANCELLED ||
                    status == GRPC_STATUS_UNAVAILABLE;
    enum ld_level level = ordinary ? LD_DEBUG : LD_WARNING;
    call->server->engine.metrics.calls[status]++;
    if (ld_journal_has_room(level)) {
        ld_journal(level,
                   LD_FIELDS({"status", ld_call_status_name(status)},
                             {"method", call->method == NULL ? "unknown" : call->method->path},
                             {"peer", call->peer}),
                   "a call ended");
    }
}

static void free_call(struct ld_call *call) {
    struct ld_server *server = call->server;
    while (!STAILQ_EMPTY(&call->backlog)) {
        drop_first_outgoing(call);
    }
    grpc_byte_buffer_destroy(call->held);
    ld_read_gate_leave(&server->intake.gate, &call->reservation, 0, uv_hrtime());
    if (call->handle != NULL) {
        record_end(call);
        if (call->admitted) {
            ld_admission_release(server, call->method);
        }
        gpr_free(call->peer);
        LIST_REMOVE(call, link);
        grpc_call_unref(call->handle);
    }
    grpc_call_details_destroy(&call->details);
    grpc_metadata_array_destroy(&call->metadata);
    free(call);
    server->call_callbacks.freed(server);
}

/* May free the call. */
static void proceed(struct ld_call *call) {
    struct ld_session *session = call->session;
    if (call->over) {
        if (call->gone && call->outstanding == 0 && !call->decoding && session == NULL) {
            free_call(call);
        }
        return;
    }
    bool crowded = ld_scheduler_is_crowded(&call->server->engine.scheduler);
    bool backed_up = call->backlog_size >= (crowded ? CROWDED_BACKLOG_SIZE : BACKLOG_SIZE);
    if (session != NULL) {
        ld_session_pause(session, backed_up);
    }
    if (!STAILQ_EMPTY(&call->backlog)) {
        if (!call->writing) {
            start_writing(call);
        }
    } else if (call->ending && !call->decoding &&
               (session == NULL || ld_session_is_idle(session))) {
        send_status(call);
    }
    if (!call->reading && !call->decoding && !call->read_all && !backed_up &&
        call->caller.refusal == NULL && (session == NULL || !ld_session_is_full(session)) &&
        ld_read_gate_enter(&call->server->intake.gate, &call->reservation, uv_hrtime())) {
        start_reading(call);
    }
}

static void take_decoded(struct ld_call *call) {
    const struct ld_decode_job *job = &call->decode_job;
    call->decoding = false;
    if (job->succeeded && !call->over) {
        call->method->receive(call, job->request);
        return;
    }
    ld_request_free(job->request);
    if (!call->over) {
        ld_call_fail(call, &job->error);
    }
}

static void on_decoded(void *context) {
    take_decoded(context);
    proceed(context);
}

static void decode(struct ld_call *call, struct ld_request *request) {
    struct ld_decode_job *job = &call->decode_job;
    job->decode = call->method->decode;
    job->request = request;
    job->heap_ceiling = call->server->settings->budget.large_requests;
    job->done = on_decoded;
    job->context = call;
    call->decoding = true;
    if (ld_decode_job_run(job, &call->server->loop)) {
        take_decoded(call);
    }
}

static void take_message(struct ld_call *call, grpc_byte_buffer *buffer) {
    struct ld_request *request = ld_request_from_buffer(buffer);
    if (request == NULL) {
        ld_call_end(call, GRPC_STATUS_RESOURCE_EXHAUSTED, "out of memory");
        return;
    }
    request->arrived = uv_hrtime();
    call->server->engine.metrics.received_bytes += ld_slices_size(request->message);
    call->read_all = !call->method->client_streams;
    (call->method->decode == NULL ? call->method->receive : decode)(call, request);
}

static void on_received(void *context, bool succeeded) {
    struct ld_call *call = context;
    grpc_byte_buffer *buffer = call->incoming;
    call->incoming = NULL;
    call->outstanding--;
    call->reading = false;
    ld_read_gate_leave(&call->server->intake.gate, &call->reservation,
                       buffer == NULL ? 0 : grpc_byte_buffer_length(buffer), uv_hrtime());
    if (call->read_all || call->over) {
        grpc_byte_buffer_destroy(buffer);
    } else if (buffer != NULL && call->caller.refusal != NULL) {
        call->held = buffer;
    } else if (buffer != NULL) {
        take_message(call, buffer);
    } else if (succeeded && call->method->client_streams) {
        ld_call_end(call, GRPC_STATUS_OK, "");
    } else {
        ld_call_end(call, GRPC_STATUS_INVALID_ARGUMENT, "no whole request arrived");
    }
    proceed(call);
}

static void on_sent(void *context, bool succeeded) {
    struct ld_call *call = context;
    call->outstanding--;
    call->writing = false;
    drop_first_outgoing(call);
    if (!succeeded) {
        abort_call(call, GRPC_STATUS_UNAVAILABLE, "a reply could not be sent");
    }
    proceed(call);
}

static void on_ended(void *context, bool succeeded) {
    struct ld_call *call = context;
    (void)succeeded;
    call->outstanding--;
    proceed(call);
}

static void on_closed(void *context, bool succeeded) {
    struct ld_call *call = context;
    (void)succeeded;
    call->outstanding--;
    call->over = call->gone = true;
    ld_regions_release(&call->regions);
    if (call->session != NULL) {
        ld_session_cancel(call->session);
    }
    proceed(call);
}

static void drain(struct ld_call *call) {
    /* A unary call whose request is being decoded is about to end with its answer. */
    if (!call->ending && !call->over && !(call->decoding && call->read_all)) {
        ld_call_end(call, GRPC_STATUS_UNAVAILABLE, "the service is shutting down");
    }
}

static void check_access(struct ld_call *call) {
    struct ld_error error;
    enum ld_access_verdict verdict = ld_access_check(&call->server->access, &call->caller);
    if (verdict == LD_ACCESS_DENIED && call->admitted) {
        /* An orderly end would last for as long as the client left its answers unread. */
        abort_call(call, GRPC_STATUS_UNAUTHENTICATED, call->caller.refusal);
    } else if (verdict == LD_ACCESS_DENIED) {
        ld_call_end(call, GRPC_STATUS_UNAUTHENTICATED, call->caller.refusal);
    } else if (verdict == LD_ACCESS_GRANTED && !call->admitted) {
        call->admitted = ld_admit(call->server, call->method, &error);
        if (!call->admitted) {
            ld_call_fail(call, &error);
        }
    } else if (verdict == LD_ACCESS_GRANTED && call->held != NULL && !call->read_all) {
        grpc_byte_buffer *buffer = call->held;
        call->held = NULL;
        take_message(call, buffer);
    }
}

static void admit(struct ld_call *call) {
    struct ld_error error;
    call->method =
        call->server->call_callbacks.find_method(ld_slice_bytes(&call->details.method), &error);
    if (call->method == NULL) {
        ld_call_fail(call, &error);
        return;
    }
    call->caller = ld_identify(call->server, call->method, call->handle, &call->metadata);
    check_access(call);
    if (call->server->draining) {
        drain(call);
    }
}

static void on_accepted(void *context, bool succeeded) {
    struct ld_call *call = context;
    if (!succeeded) {
        free_call(call);
        return;
    }
    call->peer = grpc_call_get_peer(call->handle);
    call->server->call_callbacks.accepted(call->server);
    LIST_INSERT_HEAD(&call->server->calls, call, link);
    const grpc_op operations[] = {
        {.op = GRPC_OP_SEND_INITIAL_METADATA},
        {.op = GRPC_OP_RECV_CLOSE_ON_SERVER,
         .data.recv_close_on_server.cancelled = &call->was_cancelled},
    };
    start(call, operations, LD_COUNT_OF(operations), &call->closed);
    call->gone = call->over;
    admit(call);
    proceed(call);
}

bool ld_call_await(struct ld_server *server) {
    struct ld_call *call = malloc(sizeof *call);
    if (call == NULL) {
        return false;
    }
    *call = (struct ld_call){
        .server = server,
        .reservation = {.context = call},
        .accepted = {.handle = on_accepted, .context = call},
        .received = {.handle = on_received, .context = call},
        .sent = {.handle = on_sent, .context = call},
        .ended = {.handle = on_ended, .context = call},
        .closed = {.handle = on_closed, .context = call},
    };
    STAILQ_INIT(&call->backlog);
    grpc_call_details_init(&call->details);
    grpc_metadata_array_init(&call->metadata);
    grpc_completion_queue *queue = server->poller.queue;
    if (grpc_server_request_call(server->handle, &call->handle, &call->details, &call->metadata,
                                 queue, queue, ld_event_arm(&call->accepted)) != GRPC_CALL_OK) {
        free(call);
        return false;
    }
    return true;
}

struct ld_server *ld_call_server(const struct ld_call *call) {
    return call->server;
}

void ld_call_resume(struct ld_call *call) {
    proceed(call);
}

static void on_reply(void *context, const struct ld_reply *reply) {
    struct ld_call *call = context;
    ld_metrics_count_reply(&call->server->engine.metrics, reply, uv_hrtime());
    call->method->reply(call, reply);
    proceed(call);
}

static void on_progress(void *context) {
    proceed(context);
}

static void on_session_ended(void *context) {
    struct ld_call *call = context;
    call->session = NULL;
    proceed(call);
}

void ld_call_submit(struct ld_call *call, struct ld_request *request) {
    static const struct ld_session_callbacks callbacks = {on_reply, on_progress, on_session_ended};
    if (call->session == NULL) {
        call->session = ld_session_new(&call->server->engine.scheduler, &callbacks, call);
    }
    if (call->session == NULL) {
        ld_request_free(request);
        ld_call_end(call, GRPC_STATUS_RESOURCE_EXHAUSTED, "out of memory");
        return;
    }
    ld_regions_serve(&call->regions, &call->server->regions, request);
    ld_session_submit(call->session, request);
}

void ld_call_send(struct ld_call *call, const ProtobufCMessage *message) {
    if (call->over) {
        return;
    }
    struct outgoing *outgoing = message == NULL ? NULL : malloc(sizeof *outgoing);
    if (outgoing == NULL) {
        abort_call(call, GRPC_STATUS_RESOURCE_EXHAUSTED, "out of memory");
        return;
    }
    outgoing->buffer = ld_buffer_from_message(message);
    outgoing->cost = grpc_byte_buffer_length(outgoing->buffer) + MESSAGE_OVERHEAD;
    call->backlog_size += outgoing->cost;
    call->server->engine.scheduler.queued_bytes += outgoing->cost;
    call->server->engine.metrics.sent_bytes += outgoing->cost - MESSAGE_OVERHEAD;
    STAILQ_INSERT_TAIL(&call->backlog, outgoing, link);
}

void ld_call_end(struct ld_call *call, grpc_status_code code, const char *message) {
    call->ending = call->read_all = true;
    if (call->status == GRPC_STATUS_OK) {
        call->status = code;
        snprintf(call->status_message, sizeof call->status_message, "%s", message);
    }
}

void ld_call_fail(struct ld_call *call, const struct ld_error *error) {
    grpc_status_code code = GRPC_STATUS_INVALID_ARGUMENT;
    if (error->code == LD_UNSUPPORTED) {
        code = GRPC_STATUS_UNIMPLEMENTED;
    } else if (error->code == LD_LIMIT_EXCEEDED || error->code == LD_EXHAUSTED) {
        code = GRPC_STATUS_RESOURCE_EXHAUSTED;
    }
    ld_call_end(call, code, error->message);
}

void ld_calls_check_access(struct ld_calls *calls) {
    uint64_t deadline = uv_hrtime() + ACCESS_CHECK_NANOSECONDS;
    struct ld_call *next;
    for (struct ld_call *call = LIST_FIRST(calls); call != NULL && uv_hrtime() < deadline;
         call = next) {
        next = LIST_NEXT(call, link);
        if (!call->over && (call->admitted || !call->ending)) {
            bool was_waiting = call->caller.refusal != NULL;
            check_access(call);
            if (was_waiting) {
                proceed(call);
            }
        }
    }
}

void ld_calls_warn(struct ld_calls *calls) {
    struct ld_call *call;
    LIST_FOREACH(call, calls, link) {
        if (!call->ending && !call->over && call->method->warn != NULL) {
            call->method->warn(call);
            proceed(call);
        }
    }
}

void ld_calls_drain(struct ld_calls *calls) {
    struct ld_call *next;
    for (struct ld_call *call = LIST_FIRST(calls); call != NULL; call = next) {
        next = LIST_NEXT(call, link);
        drain(call);
        proceed(call);
    }
}
