/* Runs the real scheduler and fair queues on simulated threads and a simulated clock. Each stream
 * repeats one request, whose operations take seeded random times around the stream's own cost. A
 * thread runs at full speed, so what is measured is the time spent waiting for one. */
#include <inttypes.h>

#include "service/batch/fair_queue.h"
#include "service/batch/scheduler.h"
#include "tests/unit.h"

enum {
    MICROSECOND = 1000,
    MILLISECOND = 1000 * MICROSECOND,
    PROCESSORS = 2,
    MOST_STREAMS = 12,
    MOST_THREADS = 32,
    SEEDS = 3,
};

static const uint64_t SPAN = (uint64_t)4000 * MILLISECOND;

struct stream {
    enum ld_lane lane;
    uint32_t operations; /* in a request */
    uint64_t cost;       /* of each, on average */
    uint64_t pause;      /* between an answer and the next request */

    struct world *world;
    struct ld_session *session;
    uint64_t next_request; /* when it is sent; UINT64_MAX while one is unanswered */
    uint64_t steps;
    uint64_t work;         /* the time of its operations, in the second half of the span */
    uint64_t longest_wait; /* of one of them for a thread, likewise */
};

struct world {
    struct ld_registry registry;
    struct ld_scheduler scheduler;
    struct ld_compiler *compiler;
    struct ld_workspace workspace;
    struct ld_fair_queue queues[LD_LANE_COUNT];
    struct ld_operation *running[MOST_THREADS];
    size_t running_count;
    struct stream *streams;
    size_t stream_count;
    uint64_t now;
    uint64_t seed;
};

static void on_reply(void *context, const struct ld_reply *reply) {
    struct stream *stream = context;
    const struct ld_operation *operation;
    STAILQ_FOREACH(operation, reply->operations, link) {
        assert_int_equal(operation->error.code, LD_OK);
    }
    if (reply->done) {
        stream->steps++;
        stream->next_request = stream->world->now + stream->pause;
    }
}

static void ignore(void *context) {
    (void)context;
}

/* What puts work in each lane: an open without a constraint, one with, and an append under it. */
static struct ld_operation operation_for(const struct stream *stream, uint64_t sequence_id) {
    static const struct ld_constraint_source source = {
        .language = {.kind = LD_LANGUAGE_REGEX, .text = {(const uint8_t *)"a*", 2}}};
    static struct ld_open opens[2];
    if (stream->lane == LD_LANE_MASK && stream->steps > 0) {
        return (struct ld_operation){.action = LD_ACTION_APPEND, .sequence_id = sequence_id};
    }
    struct ld_open *open = &opens[stream->lane != LD_LANE_SAMPLE];
    *open = (struct ld_open){.vocabulary = {.by = LD_BY_NAME, .text = ld_bytes_of("letters")},
                             .options = {.parameters = ld_parameters_default(),
                                         .source = open == opens ? NULL : &source}};
    return (struct ld_operation){
        .action = LD_ACTION_OPEN, .sequence_id = sequence_id, .open = open};
}

static void send_request(struct stream *stream) {
    struct ld_request *request = ld_request_new();
    assert_non_null(request);
    request->id = (uint64_t)(stream - stream->world->streams);
    request->operations =
        LD_ARENA_NEW(&request->arena, struct ld_operation, (size_t)2 * stream->operations);
    for (uint32_t i = 0; i < stream->operations; i++) {
        if (stream->lane != LD_LANE_MASK && stream->steps > 0) {
            request->operations[request->operation_count++] =
                (struct ld_operation){.action = LD_ACTION_CLOSE, .sequence_id = i};
        }
        request->operations[request->operation_count++] = operation_for(stream, i);
    }
    stream->next_request = UINT64_MAX;
    ld_session_submit(stream->session, request);
}

static void start(struct world *world, struct ld_operation *operation) {
    struct stream *stream = &world->streams[operation->request->id];
    world->seed = world->seed * 6364136223846793005u + 1442695040888963407u;
    uint64_t time =
        operation->lane == stream->lane ? stream->cost / 2 + (world->seed >> 24) % stream->cost : 1;
    operation->cost.started = world->now;
    operation->cost.ended = world->now + time;
    if (world->now >= SPAN / 2 && world->now < SPAN) {
        uint64_t wait = world->now - operation->cost.queued;
        stream->longest_wait = wait > stream->longest_wait ? wait : stream->longest_wait;
        stream->work += time;
    }
    assert_true(world->running_count < MOST_THREADS);
    world->running[world->running_count++] = operation;
}

static void take_turn(struct world *world) {
    struct ld_batch batch;
    ld_scheduler_turn(&world->scheduler, &batch);
    for (size_t lane = 0; lane < LD_LANE_COUNT; lane++) {
        struct ld_fair_queue *queue = &world->queues[lane];
        struct ld_operation *operation;
        while ((operation = ld_operations_take(&batch.lanes[lane])) != NULL) {
            operation->cost.queued = world->now;
            ld_fair_queue_add(queue, operation);
        }
        while ((operation = ld_fair_queue_take(queue)) != NULL) {
            start(world, operation);
        }
        assert_true(queue->running <= queue->threads.usual + queue->threads.spare);
    }
}

/* Moves the clock to the next end of an operation or sending of a request. False if none is left.
 */
static bool advance(struct world *world) {
    struct ld_operation **ending = NULL;
    struct stream *sending = NULL;
    uint64_t next = UINT64_MAX;
    for (size_t i = 0; i < world->running_count; i++) {
        if (world->running[i]->cost.ended < next) {
            ending = &world->running[i];
            next = (*ending)->cost.ended;
        }
    }
    for (size_t i = 0; i < world->stream_count; i++) {
        if (world->streams[i].next_request < next && world->streams[i].next_request < SPAN) {
            sending = &world->streams[i];
            next = sending->next_request;
        }
    }
    world->now = next;
    if (sending != NULL) {
        send_request(sending);
    } else if (ending != NULL) {
        struct ld_operation *operation = *ending;
        *ending = world->running[--world->running_count];
        ld_operation_run(operation, world->compiler, &world->workspace);
        ld_fair_queue_finish(&world->queues[operation->lane], operation);
        ld_scheduler_complete(operation);
    }
    return next != UINT64_MAX;
}

static void simulate(struct stream *streams, size_t count, uint64_t seed) {
    static const struct ld_session_callbacks callbacks = {on_reply, ignore, ignore};
    struct ld_constraint_limits limits = ld_constraint_limits_default();
    struct world world = {.compiler = ld_compiler_new(&limits),
                          .streams = streams,
                          .stream_count = count,
                          .seed = seed};
    struct ld_error error;
    struct ld_vocabulary *vocabulary = ld_vocabulary_from_pieces(
        (struct ld_bytes[]){ld_bytes_of("a")}, 1, &(struct ld_vocabulary_options){0}, &error);
    assert_true(ld_registry_name(&world.registry, "letters", vocabulary, &error));
    ld_vocabulary_release(vocabulary);
    assert_true(ld_workspace_init(&world.workspace, ld_simd_best()));
    ld_scheduler_init(&world.scheduler, &world.registry);
    for (size_t lane = 0; lane < LD_LANE_COUNT; lane++) {
        ld_fair_queue_init(&world.queues[lane], ld_thread_counts_for(lane, PROCESSORS));
    }
    for (size_t i = 0; i < count; i++) {
        streams[i].world = &world;
        streams[i].session = ld_session_new(&world.scheduler, &callbacks, &streams[i]);
    }
    while (advance(&world)) {
        take_turn(&world);
    }
    for (size_t i = 0; i < count; i++) {
        assert_true(ld_session_is_idle(streams[i].session));
        ld_session_cancel(streams[i].session);
        streams[i].world = NULL;
    }
    take_turn(&world);
    assert_int_equal(world.scheduler.sequence_memory, 0);
    ld_workspace_free(&world.workspace);
    ld_compiler_free(world.compiler);
    ld_registry_free(&world.registry);
}

static void an_ordinary_stream_never_waits_for_costly_ones(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < (uint64_t)SEEDS * LD_LANE_COUNT; seed++) {
        enum ld_lane lane = seed % LD_LANE_COUNT;
        const struct stream ordinary = {.lane = lane,
                                        .operations = 1,
                                        .cost = (uint64_t)300 * MICROSECOND,
                                        .pause = MILLISECOND};
        struct stream alone = ordinary;
        simulate(&alone, 1, seed);
        for (size_t count = 2; count <= MOST_STREAMS; count += 5) {
            struct stream streams[MOST_STREAMS] = {ordinary};
            for (size_t i = 1; i < count; i++) {
                streams[i] = (struct stream){
                    .lane = lane, .operations = 32, .cost = (uint64_t)100 * MILLISECOND};
            }
            simulate(streams, count, seed);
            if (streams[0].longest_wait > 0 || streams[0].steps < alone.steps * 3 / 4) {
                fail_msg("seed %" PRIu64 ", %zu streams: %" PRIu64 " steps of %" PRIu64
                         ", and a wait of %" PRIu64 " ns",
                         seed, count, streams[0].steps, alone.steps, streams[0].longest_wait);
            }
        }
    }
}

static void busy_streams_get_equal_time_whatever_their_operations_cost(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < (uint64_t)SEEDS * LD_LANE_COUNT; seed++) {
        struct stream streams[MOST_STREAMS];
        for (size_t i = 0; i < MOST_STREAMS; i++) {
            streams[i] = (struct stream){.lane = seed % LD_LANE_COUNT,
                                         .operations = 32 << i % 2,
                                         .cost = (uint64_t)(MILLISECOND + i * MILLISECOND)};
        }
        simulate(streams, MOST_STREAMS, seed);
        for (size_t i = 1; i < MOST_STREAMS; i++) {
            assert_in_range(streams[i].work, streams[0].work * 9 / 10, streams[0].work * 11 / 10);
        }
    }
}

/* How many threads a stream keeps busy, in percent of one, beside a neighbour of one tiny row with
 * that pause between its steps; or alone, if that is 0. */
static uint64_t load_of(enum ld_lane lane, uint64_t cost, uint64_t pause) {
    struct stream streams[] = {
        {.lane = lane, .operations = 32, .cost = cost},
        {.lane = LD_LANE_SAMPLE, .operations = 1, .cost = MICROSECOND, .pause = pause},
    };
    simulate(streams, pause > 0 ? 2 : 1, 0);
    return streams[0].work * 100 / (SPAN / 2);
}

static void costly_work_leaves_a_processor_free_only_while_a_neighbour_wants_it(void **state) {
    (void)state;
    const uint64_t millisecond = MILLISECOND;
    assert_in_range(load_of(LD_LANE_MASK, 2 * millisecond, millisecond), 90, 110);
    assert_in_range(load_of(LD_LANE_MASK, 2 * millisecond, 0), 180, 210);
    assert_in_range(load_of(LD_LANE_COMPILE, 50 * millisecond, millisecond), 90, 110);
    assert_in_range(load_of(LD_LANE_COMPILE, 50 * millisecond, 0), 180, 210);
}

static void much_cheap_work_leaves_a_processor_free_only_to_a_quicker_stream(void **state) {
    (void)state;
    const uint64_t cost = (uint64_t)200 * MICROSECOND;
    for (enum ld_lane lane = 0; lane < LD_LANE_COUNT; lane++) {
        assert_in_range(load_of(lane, cost, MILLISECOND), 90, 110);
        assert_in_range(load_of(lane, cost, (uint64_t)10 * MILLISECOND), 180, 210);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ordinary_stream_never_waits_for_costly_ones),
        cmocka_unit_test(busy_streams_get_equal_time_whatever_their_operations_cost),
        cmocka_unit_test(costly_work_leaves_a_processor_free_only_while_a_neighbour_wants_it),
        cmocka_unit_test(much_cheap_work_leaves_a_processor_free_only_to_a_quicker_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
