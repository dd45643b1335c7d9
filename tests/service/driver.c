#include "tests/service/driver.h"

#include "service/wire/decode.h"
#include "service/wire/encode.h"

struct progress {
    size_t unanswered;
    bool done;
    bool faulty;
};

static void on_reply(void *context, const struct ld_reply *reply) {
    struct progress *progress = context;
    struct ld_arena arena = {0};
    const ProtobufCMessage *response = ld_encode_stream_response(reply, &arena);
    progress->faulty |= progress->done || (response != NULL && !protobuf_c_message_check(response));
    uint8_t *packed = response == NULL ? NULL
                                       : LD_ARENA_NEW(&arena, uint8_t,
                                                      protobuf_c_message_get_packed_size(response));
    if (packed != NULL) {
        protobuf_c_message_pack(response, packed);
    }
    progress->unanswered -= reply->count;
    progress->done = reply->done;
    ld_arena_free(&arena);
}

static void ignore(void *context) {
    (void)context;
}

static void settle(struct ld_scheduler *scheduler, struct ld_compiler *compiler,
                   struct ld_workspace *workspace) {
    while (ld_scheduler_is_due(scheduler)) {
        struct ld_batch batch;
        ld_scheduler_turn(scheduler, &batch);
        for (size_t lane = 0; lane < LD_LANE_COUNT; lane++) {
            struct ld_operation *operation;
            while ((operation = ld_operations_take(&batch.lanes[lane])) != NULL) {
                ld_operation_run(operation, compiler, workspace);
                ld_scheduler_complete(operation);
            }
        }
    }
}

static void name_a_vocabulary(struct ld_registry *registry) {
    const struct ld_bytes pieces[] = {ld_bytes_of("</s>"), ld_bytes_of("a"), ld_bytes_of("b"),
                                      ld_bytes_of("\xC3"), ld_bytes_of("\xA9")};
    struct ld_vocabulary_options options = {.end_tokens = {(const uint32_t[]){0}, 1}, .size = 6};
    struct ld_error error;
    struct ld_vocabulary *vocabulary =
        ld_vocabulary_from_pieces(pieces, LD_COUNT_OF(pieces), &options, &error);
    if (vocabulary != NULL) {
        ld_registry_name(registry, "v", vocabulary, &error);
    }
    ld_vocabulary_release(vocabulary);
}

/* Takes the request. */
static bool carry_out(struct ld_request *request, struct ld_compiler *compiler,
                      struct ld_workspace *workspace) {
    static const struct ld_session_callbacks callbacks = {on_reply, ignore, ignore};
    struct ld_registry registry = {0};
    struct ld_scheduler scheduler;
    ld_scheduler_init(&scheduler, &registry);
    struct progress progress = {.unanswered = request->operation_count};
    struct ld_session *session = ld_session_new(&scheduler, &callbacks, &progress);
    if (session == NULL) {
        ld_request_free(request);
        return true;
    }
    name_a_vocabulary(&registry);
    ld_session_submit(session, request);
    settle(&scheduler, compiler, workspace);
    ld_session_cancel(session);
    settle(&scheduler, compiler, workspace);
    ld_registry_free(&registry);
    return progress.done && progress.unanswered == 0 && !progress.faulty &&
           scheduler.sequence_count == 0 && scheduler.operation_count == 0 &&
           scheduler.queued_bytes == 0 && scheduler.sequence_memory == 0;
}

bool drive_request(struct ld_bytes message) {
    const struct ld_slices_part parts[] = {{message.data, message.size / 2},
                                           {message.data + message.size / 2, message.size}};
    struct ld_request *request = ld_request_new();
    if (request == NULL) {
        return true;
    }
    request->message = (struct ld_slices){parts, LD_COUNT_OF(parts)};
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    struct ld_compiler *compiler = ld_compiler_new(&limits);
    struct ld_workspace workspace;
    struct ld_error error;
    bool sound = true;
    if (ld_workspace_init(&workspace, ld_simd_best()) && compiler != NULL &&
        ld_decode_stream_request(request, &error)) {
        sound = carry_out(request, compiler, &workspace);
    } else {
        ld_request_free(request);
    }
    ld_workspace_free(&workspace);
    ld_compiler_free(compiler);
    return sound;
}
