/* A link over gRPC's C core. */
#include <grpc/byte_buffer.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#endif
#include <grpc/support/time.h>
#include <math.h>

#include "clients/c/client/credentials.h"
#include "clients/c/platform/system.h"

#define LONGEST_SIGNAL_DELAY 0.05

enum link_operation {
    START,
    HEADERS,
    WRITE,
    READ,
    STATUS,
    OPERATION_COUNT
};

struct channel_link {
    struct ld_link base;
    grpc_channel *channel;
    grpc_completion_queue *queue;
    bool encrypts;
    grpc_metadata authorization; /* its value may be empty */
    grpc_call *call;
    bool running[OPERATION_COUNT]; /* the address of each is its tag */
    bool broken;                   /* a write has failed, and the status will say why */
    grpc_byte_buffer *outgoing;
    grpc_byte_buffer *incoming;
    ld_buffer message;
    grpc_metadata_array headers;
    grpc_metadata_array trailers;
    grpc_status_code status;
    grpc_slice details;
};

/* After a signal, gRPC starts its whole wait again, so under a timer or a profiler it would never
 * time out. Signals are therefore let in only between short waits. */
static grpc_event next_event(const struct channel_link *link, double deadline) {
    for (;;) {
        double seconds = fmin(deadline - ld_system_now(), LONGEST_SIGNAL_DELAY);
        if (seconds <= 0) {
            return grpc_completion_queue_next(link->queue, gpr_inf_past(GPR_CLOCK_MONOTONIC), NULL);
        }
        gpr_timespec end =
            gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                         gpr_time_from_nanos((int64_t)(seconds * 1e9), GPR_TIMESPAN));
        sigset_t before = ld_signals_block();
        grpc_event event = grpc_completion_queue_next(link->queue, end, NULL);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
        if (event.type != GRPC_QUEUE_TIMEOUT) {
            return event;
        }
    }
}

static void start(struct channel_link *link, enum link_operation operation, const grpc_op *parts,
                  size_t count) {
    link->running[operation] =
        grpc_call_start_batch(link->call, parts, count, &link->running[operation], NULL) ==
        GRPC_CALL_OK;
}

static void start_read(struct channel_link *link) {
    grpc_op read = {.op = GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &link->incoming};
    start(link, READ, &read, 1);
}

static void start_status(struct channel_link *link) {
    grpc_op status = {.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
                      .data.recv_status_on_client = {.trailing_metadata = &link->trailers,
                                                     .status = &link->status,
                                                     .status_details = &link->details}};
    start(link, STATUS, &status, 1);
}

static void drop(grpc_byte_buffer **buffer) {
    if (*buffer != NULL) {
        grpc_byte_buffer_destroy(*buffer);
        *buffer = NULL;
    }
}

/* Waits until gRPC has let go of every operation, and then frees the call. */
static bool end_call(struct channel_link *link, double deadline) {
    while (memchr(link->running, true, sizeof link->running) != NULL) {
        grpc_event event = next_event(link, deadline);
        if (event.type != GRPC_OP_COMPLETE) {
            return false;
        }
        *(bool *)event.tag = false;
    }
    if (link->call != NULL) {
        drop(&link->outgoing);
        drop(&link->incoming);
        grpc_metadata_array_destroy(&link->headers);
        grpc_metadata_array_destroy(&link->trailers);
        grpc_slice_unref(link->details);
        grpc_call_unref(link->call);
        link->call = NULL;
    }
    return true;
}

static void start_call(struct ld_link *base, const char *method) {
    struct channel_link *link = (struct channel_link *)base;
    gpr_timespec never = gpr_inf_future(GPR_CLOCK_MONOTONIC);
    end_call(link, INFINITY);
    link->call = grpc_channel_create_call(link->channel, NULL, GRPC_PROPAGATE_DEFAULTS, link->queue,
                                          grpc_slice_from_static_string(method), NULL, never, NULL);
    link->broken = false;
    link->details = grpc_empty_slice();
    grpc_metadata_array_init(&link->headers);
    grpc_metadata_array_init(&link->trailers);
    grpc_op headers = {.op = GRPC_OP_RECV_INITIAL_METADATA,
                       .data.recv_initial_metadata.recv_initial_metadata = &link->headers};
    grpc_op greeting = {
        .op = GRPC_OP_SEND_INITIAL_METADATA,
        .data.send_initial_metadata = {.count = !GRPC_SLICE_IS_EMPTY(link->authorization.value),
                                       .metadata = &link->authorization}};
    start(link, START, &greeting, 1);
    start(link, HEADERS, &headers, 1);
    start_read(link);
}

static void cancel(struct channel_link *link) {
    if (link->call != NULL) {
        grpc_call_cancel(link->call, NULL);
    }
}

static void *destroy(void *argument) {
    struct channel_link *link = argument;
    end_call(link, INFINITY);
    grpc_channel_destroy(link->channel);
    grpc_completion_queue_shutdown(link->queue);
    grpc_completion_queue_next(link->queue, gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
    grpc_completion_queue_destroy(link->queue);
    grpc_slice_unref(link->authorization.value);
    free(link->message.items);
    free(link);
    return NULL;
}

static void free_link(struct ld_link *base) {
    struct channel_link *link = (struct channel_link *)base;
    cancel(link);
    /* gRPC cannot cancel a write that waits for room in the socket, so a thread sees that out. */
    pthread_t thread;
    if (!end_call(link, ld_system_now() + 0.1) && ld_thread_start(&thread, destroy, link)) {
        pthread_detach(thread);
    } else {
        destroy(link);
    }
}

static bool is_writing(const struct ld_link *base) {
    const struct channel_link *link = (const struct channel_link *)base;
    return link->running[WRITE] || link->broken;
}

/* gRPC may read a few bytes of a slice as it cuts frames, which stops when the call is cancelled.
 * In the clear it then leaves them to the kernel, so a write that outlives its link cannot fault on
 * memory that has been freed. To encrypt, it must read. */
static grpc_slice lend(const struct channel_link *link, struct ld_bytes bytes) {
    return link->encrypts ? grpc_slice_from_copied_buffer((const char *)bytes.data, bytes.size)
                          : grpc_slice_from_static_buffer(bytes.data, bytes.size);
}

static grpc_slice join_parts(const struct ld_bytes *parts, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += parts[i].size;
    }
    grpc_slice slice = grpc_slice_malloc(size);
    for (size_t i = 0, offset = 0; i < count; offset += parts[i++].size) {
        if (parts[i].size > 0) {
            memcpy(GRPC_SLICE_START_PTR(slice) + offset, parts[i].data, parts[i].size);
        }
    }
    return slice;
}

static void write_message(struct ld_link *base, struct ld_outgoing message) {
    struct channel_link *link = (struct channel_link *)base;
    link->outgoing = grpc_raw_byte_buffer_create(NULL, 0);
    grpc_slice_buffer *slices = &link->outgoing->data.raw.slice_buffer;
    grpc_slice_buffer_add(slices, join_parts(message.parts, message.copied));
    for (size_t i = message.copied; i < message.count; i++) {
        grpc_slice_buffer_add(slices, lend(link, message.parts[i]));
    }
    grpc_op parts[] = {
        {.op = GRPC_OP_SEND_MESSAGE, .data.send_message.send_message = link->outgoing},
        {.op = GRPC_OP_SEND_CLOSE_FROM_CLIENT},
    };
    start(link, WRITE, parts, message.last ? 2 : 1);
}

/* The service never compresses, so the slices are the message itself. */
static bool take_message(struct channel_link *link, struct ld_bytes *message) {
    const grpc_slice_buffer *slices = &link->incoming->data.raw.slice_buffer;
    bool whole = true;
    link->message.count = 0;
    for (size_t i = 0; whole && i < slices->count; i++) {
        whole = LD_ARRAY_APPEND(&link->message, GRPC_SLICE_START_PTR(slices->slices[i]),
                                GRPC_SLICE_LENGTH(slices->slices[i]));
    }
    *message = (struct ld_bytes){link->message.items, link->message.count};
    drop(&link->incoming);
    start_read(link);
    return whole;
}

static enum ld_code code_of(grpc_status_code status) {
    switch (status) {
    case GRPC_STATUS_RESOURCE_EXHAUSTED:
        return LD_EXHAUSTED;
    case GRPC_STATUS_UNAUTHENTICATED:
        return LD_UNAUTHENTICATED;
    default:
        return LD_UNAVAILABLE;
    }
}

static bool skip_past(struct ld_bytes *text, const char *marker) {
    const uint8_t *found = memmem(text->data, text->size, marker, strlen(marker));
    if (found != NULL) {
        size_t skipped = (size_t)(found - text->data) + strlen(marker);
        *text = (struct ld_bytes){text->data + skipped, text->size - skipped};
    }
    return found != NULL;
}

static void explain_status(const struct channel_link *link, struct ld_error *status) {
    if (link->status == GRPC_STATUS_OK) {
        status->code = LD_OK;
        return;
    }
    struct ld_bytes details = {GRPC_SLICE_START_PTR(link->details),
                               GRPC_SLICE_LENGTH(link->details)};
    /* A failure to connect has its cause last, after more words than a quotation holds. */
    if (skip_past(&details, "last error: ")) {
        skip_past(&details, " error: "); /* newer releases name the address twice before it */
    }
    ld_error_set(status, code_of(link->status), "%s", ld_quote(details).text);
}

static enum ld_link_event await_event(struct ld_link *base, double seconds,
                                      struct ld_bytes *message, struct ld_error *status) {
    struct channel_link *link = (struct channel_link *)base;
    grpc_event event = next_event(link, ld_system_now() + seconds);
    if (event.type != GRPC_OP_COMPLETE) {
        return LD_LINK_SILENT;
    }
    bool *running = event.tag;
    *running = false;
    switch (running - link->running) {
    case WRITE:
        drop(&link->outgoing);
        link->broken = !event.success;
        return LD_LINK_PROGRESS;
    case READ:
        if (link->incoming == NULL) {
            start_status(link);
            return LD_LINK_PROGRESS;
        }
        return take_message(link, message) || ld_out_of_memory(status) ? LD_LINK_MESSAGE
                                                                       : LD_LINK_ENDED;
    case STATUS:
        explain_status(link, status);
        return LD_LINK_ENDED;
    default:
        return LD_LINK_PROGRESS;
    }
}

static grpc_arg setting(const char *key, int value) {
    return (grpc_arg){.type = GRPC_ARG_INTEGER, .key = (char *)key, .value.integer = value};
}

static grpc_channel_credentials *secure(const struct ld_credentials *given) {
    grpc_ssl_pem_key_cert_pair identity = {given->key, given->certificate};
    return given->tls ? grpc_ssl_credentials_create(
                            given->authorities, given->key == NULL ? NULL : &identity, NULL, NULL)
                      : grpc_insecure_credentials_create();
}

/* Returns NULL when memory runs out. */
static struct ld_link *new_link(const char *target, const struct ld_credentials *credentials) {
    struct channel_link *link = calloc(1, sizeof *link);
    if (link == NULL) {
        return NULL;
    }
    link->base = (struct ld_link){start_call, is_writing, write_message, await_event, free_link};
    grpc_arg settings[] = {
        setting(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, -1),
        setting(GRPC_ARG_ENABLE_HTTP_PROXY, 0),
        /* Retries would hold on to every message, and cannot help a stream. */
        setting(GRPC_ARG_ENABLE_RETRIES, 0),
        /* Otherwise the clients of one process would queue on one socket. */
        setting(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1),
        /* The target is a number, and the certificate is checked against this name. */
        {.type = GRPC_ARG_STRING,
         .key = GRPC_ARG_DEFAULT_AUTHORITY,
         .value.string = (char *)credentials->server_name},
    };
    size_t count = LD_COUNT_OF(settings) - (credentials->server_name == NULL);
    grpc_channel_credentials *security = secure(credentials);
    link->channel = grpc_channel_create(target, security, &(grpc_channel_args){count, settings});
    grpc_channel_credentials_release(security);
    link->encrypts = credentials->tls;
    link->authorization =
        (grpc_metadata){.key = grpc_slice_from_static_string("authorization"),
                        .value = credentials->authorization == NULL
                                     ? grpc_empty_slice()
                                     : grpc_slice_from_copied_string(credentials->authorization)};
    link->queue = grpc_completion_queue_create_for_next(NULL);
    return &link->base;
}

struct ld_link *ld_grpc_dial(const struct ld_replica *replica, const logitd_client_options *options,
                             struct ld_error *error) {
    struct ld_arena arena = {0};
    struct ld_credentials credentials;
    struct ld_link *link = NULL;
    if (ld_credentials_read(options, &credentials, &arena, error)) {
        /* A unix socket is guarded by its folder, and the service speaks no TLS on one. */
        bool remote = ld_replica_socket(replica) == NULL;
        credentials.tls &= remote;
        if (credentials.server_name == NULL && remote) {
            credentials.server_name = replica->name;
        }
        link = new_link(replica->target, &credentials);
        if (link == NULL) {
            ld_out_of_memory(error);
        }
    }
    ld_arena_free(&arena);
    return link;
}
