#include "tests/clients/simulation/replica.h"

#include <math.h>

#include "service/wire/decode.h"
#include "service/wire/encode.h"
#include "tests/clients/simulation/dice.h"
#include "tests/unit.h"

#define USUAL_SECONDS 0.001
#define SLOW_COMPILE_SECONDS 4

static struct ld_compiler *compiler;
static struct ld_workspace workspace;

void replicas_set_up(void) {
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    compiler = ld_compiler_new(&limits);
    assert_true(compiler != NULL && ld_workspace_init(&workspace, ld_simd_best()));
}

void replicas_tear_down(void) {
    ld_workspace_free(&workspace);
    ld_compiler_free(compiler);
}

void replica_start(struct simulated_replica *replica, bool refuses_commands) {
    *replica = (struct simulated_replica){.refuses_commands = refuses_commands,
                                          .pool = {.quota = 1 << 30, .socket = "regions"}};
    ld_scheduler_init(&replica->scheduler, &replica->registry);
}

static void take_turn(struct simulated_replica *replica) {
    struct ld_batch batch;
    ld_scheduler_turn(&replica->scheduler, &batch);
    for (size_t lane = 0; lane < LD_LANE_COUNT; lane++) {
        bool slow = lane == LD_LANE_COMPILE && simulation.now < replica->slow_until;
        struct timed_operation next;
        while ((next.operation = ld_operations_take(&batch.lanes[lane])) != NULL) {
            next.ends_at = dice_time(slow ? SLOW_COMPILE_SECONDS : USUAL_SECONDS);
            assert_true(LD_ARRAY_PUSH(&replica->running, next));
        }
    }
}

static bool may_refuse(const struct simulated_replica *replica,
                       const struct ld_operation *operation) {
    bool takes_memory = ld_operation_is_new_work(operation) ||
                        operation->action == LD_ACTION_APPEND ||
                        operation->action == LD_ACTION_MASK;
    return operation->action == LD_ACTION_ROW || (takes_memory && replica->refuses_commands);
}

static void end_operation(struct simulated_replica *replica, struct ld_operation *operation) {
    if (simulation.now < replica->full_until && may_refuse(replica, operation) &&
        dice_below(2) == 0) {
        ld_error_set(&operation->error, LD_EXHAUSTED, "the replica is full");
    } else {
        ld_operation_run(operation, compiler, &workspace);
    }
    ld_scheduler_complete(operation);
}

static double work_until(struct simulated_replica *replica, double time) {
    double next;
    do {
        take_turn(replica);
        next = INFINITY;
        for (size_t i = replica->running.count; i-- > 0;) {
            struct timed_operation running = replica->running.items[i];
            if (running.ends_at <= time) {
                replica->running.items[i] = replica->running.items[--replica->running.count];
                end_operation(replica, running.operation);
            } else {
                next = fmin(next, running.ends_at);
            }
        }
    } while (ld_scheduler_is_due(&replica->scheduler));
    return next;
}

double replica_work(struct simulated_replica *replica) {
    return work_until(replica, simulation.now);
}

void replica_stop(struct simulated_replica *replica) {
    work_until(replica, INFINITY);
    assert_true(replica->scheduler.sequence_count == 0 && replica->pool.count == 0);
    ld_registry_free(&replica->registry);
    free(replica->running.items);
}

static void send_reply(void *context, const struct ld_reply *reply) {
    struct served_stream *stream = context;
    struct ld_arena arena = {0};
    stream->send(stream, ld_encode_stream_response(reply, &arena));
    ld_arena_free(&arena);
}

static void ignore(void *context) {
    (void)context;
}

void served_stream_open(struct served_stream *stream, struct simulated_replica *replica) {
    static const struct ld_session_callbacks callbacks = {send_reply, ignore, ignore};
    stream->replica = replica;
    stream->session = ld_session_new(&replica->scheduler, &callbacks, stream);
    assert_non_null(stream->session);
}

void served_stream_receive(struct served_stream *stream, uint8_t *message, size_t size) {
    struct ld_request *request = ld_request_new();
    assert_non_null(request);
    struct ld_slices_part part = {message, size};
    request->message = (struct ld_slices){ld_arena_copy(&request->arena, &part, 1, sizeof part), 1};
    request->message_holder = (struct ld_holder){message, free};
    struct ld_error error;
    if (!ld_decode_stream_request(request, &error)) {
        fail_msg("the client sent no request: %s", error.message);
    }
    ld_regions_serve(&stream->regions, &stream->replica->pool, request);
    if (request->error.code != LD_OK) {
        fail_msg("the client sent a bad step: %s", request->error.message);
    }
    ld_session_submit(stream->session, request);
}

void served_stream_close(struct served_stream *stream) {
    if (stream->session != NULL) {
        ld_session_cancel(stream->session);
        ld_regions_release(&stream->regions);
        stream->session = NULL;
    }
}
