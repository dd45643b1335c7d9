#include "service/embedded/embedded.h"

#include <math.h>
#include <sched.h>

#include "service/embedded/bitmasks.h"
#include "service/embedded/workers.h"
#include "service/process/cgroup.h"
#include "service/wire/decode.h"
#include "service/wire/encode.h"
#include "service/wire/encode_info.h"

enum {
    MOST_DEFAULT_THREADS = 32,
    /* Protobuf's own limit is 2 GiB. */
    MESSAGE_SIZE = 1 << 30,
    NANOSECONDS = 1000 * 1000 * 1000,
};

struct ld_embedded {
    unsigned threads;
    struct ld_arena names;
    struct ld_registry registry;
    struct ld_compiler *compiler;
    struct ld_workers *workers;
    struct ld_bitmasks bitmasks;
    struct ld_scheduler scheduler;
    struct ld_session *session;   /* NULL once it has ended */
    ld_embedded_replies *replies; /* of the ld_embedded_receive that is running */
    bool lost_reply;
};

/* Takes NULL for a message that there was no memory for. */
static bool pack(const ProtobufCMessage *message, ld_buffer *buffer) {
    size_t size = message == NULL ? 0 : protobuf_c_message_get_packed_size(message);
    if (message == NULL || !LD_ARRAY_RESERVE(buffer, size + 1)) {
        return false;
    }
    buffer->count = protobuf_c_message_pack(message, buffer->items);
    return true;
}

static void keep_reply(void *context, const struct ld_reply *reply) {
    struct ld_embedded *service = context;
    struct ld_arena arena = {0};
    ld_buffer packed = {0};
    if (!pack(ld_encode_stream_response(reply, &arena), &packed) ||
        !LD_ARRAY_PUSH(service->replies, packed)) {
        free(packed.items);
        service->lost_reply = true;
    }
    ld_arena_free(&arena);
}

static void ignore_progress(void *context) {
    (void)context;
}

static void forget_session(void *context) {
    ((struct ld_embedded *)context)->session = NULL;
}

static unsigned default_threads(void) {
    cpu_set_t allowed;
    uint64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                         ? (uint64_t)CPU_COUNT(&allowed)
                         : MOST_DEFAULT_THREADS;
    uint64_t quota = ld_cgroup_limits("").processors;
    count = quota < count ? quota : count;
    return count < MOST_DEFAULT_THREADS ? (unsigned)count : MOST_DEFAULT_THREADS;
}

static bool start(struct ld_embedded *service, struct ld_error *error) {
    static const struct ld_session_callbacks callbacks = {keep_reply, ignore_progress,
                                                          forget_session};
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    service->compiler = ld_compiler_new(&limits);
    if (service->compiler == NULL) {
        return ld_out_of_memory(error);
    }
    service->workers = ld_workers_new(service->threads, service->compiler, error);
    if (service->workers == NULL) {
        return false;
    }
    ld_scheduler_init(&service->scheduler, &service->registry);
    /* There is no other stream to leave room for. */
    for (size_t lane = 0; lane < LD_LANE_COUNT; lane++) {
        service->scheduler.windows[lane] = SIZE_MAX;
    }
    service->session = ld_session_new(&service->scheduler, &callbacks, service);
    return service->session != NULL || ld_out_of_memory(error);
}

struct ld_embedded *ld_embedded_new(unsigned threads, struct ld_error *error) {
    struct ld_embedded *service = calloc(1, sizeof *service);
    if (service == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    service->threads = threads == 0 ? default_threads() : threads;
    ld_bitmasks_init(&service->bitmasks);
    if (!start(service, error)) {
        ld_embedded_free(service);
        return NULL;
    }
    return service;
}

static void take_turn(struct ld_embedded *service) {
    struct ld_batch batch;
    ld_scheduler_turn(&service->scheduler, &batch);
    ld_workers_add(service->workers, &batch);
}

/* Returns as ld_workers_work does. */
static bool work(struct ld_embedded *service, const struct timespec *deadline) {
    struct ld_operations done = STAILQ_HEAD_INITIALIZER(done);
    bool goes_on = ld_workers_work(service->workers, deadline, &done);
    for (struct ld_operation *next; (next = ld_operations_take(&done)) != NULL;) {
        ld_scheduler_complete(next);
    }
    take_turn(service);
    return goes_on;
}

void ld_embedded_free(struct ld_embedded *service) {
    if (service == NULL) {
        return;
    }
    if (service->session != NULL) {
        ld_session_cancel(service->session);
        take_turn(service);
    }
    while (service->session != NULL) {
        work(service, NULL);
    }
    ld_workers_free(service->workers);
    ld_bitmasks_free(&service->bitmasks);
    ld_registry_free(&service->registry);
    if (service->compiler != NULL) {
        ld_compiler_free(service->compiler);
    }
    ld_arena_free(&service->names);
    free(service);
}

bool ld_embedded_name_vocabulary(struct ld_embedded *service, const char *name, const char *path,
                                 struct ld_error *error) {
    const char *kept = ld_arena_copy(&service->names, name, strlen(name) + 1, 1);
    if (kept == NULL) {
        return ld_out_of_memory(error);
    }
    struct ld_vocabulary *vocabulary =
        ld_vocabulary_load(path, &(struct ld_vocabulary_options){0}, error);
    bool named =
        vocabulary != NULL && ld_registry_name(&service->registry, kept, vocabulary, error);
    ld_vocabulary_release(vocabulary);
    return named;
}

bool ld_embedded_name_catalog(struct ld_embedded *service, const char *name, const char *path,
                              struct ld_error *error) {
    if (strlen(name) >= LD_CATALOG_NAME_SIZE) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "a name is at most %d bytes",
                       LD_CATALOG_NAME_SIZE - 1);
    }
    struct ld_catalog *catalog = ld_catalog_load(path, error);
    bool named = catalog != NULL && (ld_catalogs_name(&service->registry.catalogs, name, catalog) ||
                                     ld_out_of_memory(error));
    ld_catalog_release(catalog);
    return named;
}

bool ld_embedded_describe(const struct ld_embedded *service, ld_buffer *info,
                          struct ld_error *error) {
    struct ld_service_info facts = {&service->registry, ld_simd_best(), service->threads,
                                    MESSAGE_SIZE};
    struct ld_arena arena = {0};
    bool packed = pack(ld_encode_info(&facts, &arena), info);
    ld_arena_free(&arena);
    return packed || ld_out_of_memory(error);
}

void ld_embedded_unpin(struct ld_embedded *service, struct ld_bytes hash) {
    ld_session_unpin(service->session, hash);
}

static bool decode(struct ld_request *request, struct ld_bytes message, struct ld_error *error) {
    struct ld_slices_part *part = LD_ARENA_NEW(&request->arena, struct ld_slices_part, 1);
    uint8_t *copy = malloc(message.size + 1);
    request->message_holder = (struct ld_holder){copy, free};
    if (part == NULL || copy == NULL) {
        return ld_out_of_memory(error);
    }
    *part = (struct ld_slices_part){memcpy(copy, message.data, message.size), message.size};
    request->message = (struct ld_slices){part, 1};
    if (!ld_decode_stream_request(request, error)) {
        return false;
    }
    struct ld_shared_rows *rows = request->shared;
    if (rows != NULL) {
        uintptr_t address = rows->region_id + rows->offset;
        rows->bytes.data = (const uint8_t *)address; /* NOLINT(performance-no-int-to-ptr) */
        rows->bytes.end = rows->size;
    }
    return true;
}

bool ld_embedded_send(struct ld_embedded *service, struct ld_bytes message,
                      struct ld_error *error) {
    struct ld_request *request = ld_request_new();
    if (request == NULL) {
        return ld_out_of_memory(error);
    }
    if (!decode(request, message, error) ||
        !(ld_bitmasks_bind(&service->bitmasks, request) || ld_out_of_memory(error))) {
        ld_request_free(request);
        return false;
    }
    ld_session_submit(service->session, request);
    return true;
}

static struct timespec after(double seconds) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t nanoseconds = time.tv_nsec + (int64_t)(fmin(seconds, INT32_MAX) * NANOSECONDS);
    return (struct timespec){time.tv_sec + nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS};
}

bool ld_embedded_receive(struct ld_embedded *service, double seconds, ld_embedded_replies *replies,
                         struct ld_error *error) {
    struct timespec deadline = after(isinf(seconds) ? 0 : seconds);
    size_t count = replies->count;
    service->replies = replies;
    take_turn(service);
    while (replies->count == count && !service->lost_reply &&
           work(service, isinf(seconds) ? NULL : &deadline)) {
    }
    service->replies = NULL;
    ld_workers_hand_over(service->workers);
    return !service->lost_reply || LD_FAIL(error, LD_EXHAUSTED, "there is no memory for a reply");
}

void ld_embedded_wake(struct ld_embedded *service) {
    ld_workers_wake(service->workers);
}

bool ld_embedded_lend(struct ld_embedded *service, struct ld_bitmask bitmask,
                      struct ld_error *error) {
    return ld_bitmasks_lend(&service->bitmasks, bitmask) || ld_out_of_memory(error);
}

void ld_embedded_recall(struct ld_embedded *service, uint64_t request_id) {
    ld_bitmasks_recall(&service->bitmasks, request_id);
}

void ld_embedded_recall_all(struct ld_embedded *service) {
    ld_bitmasks_recall_all(&service->bitmasks);
}

void ld_embedded_replies_free(ld_embedded_replies *replies) {
    for (size_t i = 0; i < replies->count; i++) {
        free(replies->items[i].items);
    }
    free(replies->items);
    *replies = (ld_embedded_replies){0};
}
