/* Takes any bytes as a StreamRequest, carries it out, and checks that it is answered in full. */
#include "service/wire/decode.h"
#include "service/wire/encode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct tally {
    size_t unanswered;
    bool done;
};

static void on_reply(void *context, const struct ld_reply *reply) {
    struct tally *tally = context;
    struct ld_arena arena = {0};
    const ProtobufCMessage *response = ld_encode_stream_response(reply, &arena);
    if (tally->done || response == NULL || !protobuf_c_message_check(response)) {
        abort();
    }
    protobuf_c_message_pack(
        response, LD_ARENA_NEW(&arena, uint8_t, protobuf_c_message_get_packed_size(response)));
    tally->unanswered -= reply->count;
    tally->done = reply->done;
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
    ld_registry_name(registry, "v", vocabulary, &error);
    ld_vocabulary_release(vocabulary);
}

static void carry_out(struct ld_request *request) {
    static const struct ld_session_callbacks callbacks = {on_reply, ignore, ignore};
    struct ld_registry registry = {0};
    name_a_vocabulary(&registry);
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    struct ld_compiler *compiler = ld_compiler_new(&limits);
    struct ld_workspace workspace;
    ld_workspace_init(&workspace, ld_simd_best());
    struct ld_scheduler scheduler;
    ld_scheduler_init(&scheduler, &registry);
    struct tally tally = {.unanswered = request->operation_count};
    struct ld_session *session = ld_session_new(&scheduler, &callbacks, &tally);

    ld_session_submit(session, request);
    settle(&scheduler, compiler, &workspace);
    if (!tally.done || tally.unanswered != 0) {
        abort();
    }

    ld_session_cancel(session);
    settle(&scheduler, compiler, &workspace);
    ld_workspace_free(&workspace);
    ld_compiler_free(compiler);
    ld_registry_free(&registry);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct ld_rope_part parts[] = {{data, size / 2}, {data + size / 2, size}};
    struct ld_request *request = ld_request_new();
    request->message = (struct ld_rope){parts, LD_COUNT_OF(parts)};
    struct ld_error error;
    if (ld_decode_stream_request(request, &error)) {
        carry_out(request);
    } else {
        ld_request_free(request);
    }
    return 0;
}
