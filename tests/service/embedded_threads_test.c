/* The embedded service with its real threads, which Python's tests cannot put under a sanitizer. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#include "logitd/v1/sampler.pb-c.h"
#include "service/embedded/embedded.h"
#include "tests/unit.h"

enum {
    ROWS = 48,
    WIDTH = 4096,
    WORDS = WIDTH / 32,
    STEPS = 30,
    THREADS = 4,
};

static float logits[ROWS][WIDTH];
static uint32_t bitmask[ROWS][WORDS];

static void send_request(struct ld_embedded *service, const Logitd__V1__StreamRequest *request) {
    uint8_t packed[4096];
    struct ld_error error;
    assert_true(logitd__v1__stream_request__get_packed_size(request) <= sizeof packed);
    size_t size = logitd__v1__stream_request__pack(request, packed);
    assert_true(ld_embedded_send(service, (struct ld_bytes){packed, size}, &error));
}

/* Sequences that repeat no token, so that each position has a mask of its own. */
static struct ld_embedded *start(void) {
    struct ld_error error;
    struct ld_embedded *service = ld_embedded_new(THREADS, &error);
    assert_non_null(service);
    Logitd__V1__VocabularyReference vocabulary = LOGITD__V1__VOCABULARY_REFERENCE__INIT;
    vocabulary.reference_case = LOGITD__V1__VOCABULARY_REFERENCE__REFERENCE_SIZE;
    vocabulary.size = WIDTH;
    Logitd__V1__Parameters parameters = LOGITD__V1__PARAMETERS__INIT;
    parameters.no_repeat_ngram_size = 1;
    Logitd__V1__Open open = LOGITD__V1__OPEN__INIT;
    open.vocabulary = &vocabulary;
    open.parameters = &parameters;
    Logitd__V1__Command command = LOGITD__V1__COMMAND__INIT;
    command.action_case = LOGITD__V1__COMMAND__ACTION_OPEN;
    command.open = &open;
    Logitd__V1__StreamRequest request = LOGITD__V1__STREAM_REQUEST__INIT;
    request.n_commands = 1;
    request.commands = (Logitd__V1__Command *[]){&command};
    for (command.sequence = 0; command.sequence < ROWS; command.sequence++) {
        send_request(service, &request);
    }
    return service;
}

/* Its id is 1 more than its position. Row r takes token r + position, by its logits or as given. */
static void send_step(struct ld_embedded *service, uint32_t position, bool appended) {
    uint64_t sequences[ROWS];
    uint32_t positions[ROWS];
    int32_t tokens[ROWS];
    for (uint32_t row = 0; row < ROWS; row++) {
        sequences[row] = row;
        positions[row] = position;
        tokens[row] = (int32_t)(row + position);
    }
    Logitd__V1__Layout layout = LOGITD__V1__LAYOUT__INIT;
    layout.format = LOGITD__V1__FORMAT__FORMAT_F32;
    layout.width = WIDTH;
    Logitd__V1__SharedRows shared = LOGITD__V1__SHARED_ROWS__INIT;
    shared.region = (uintptr_t)logits;
    Logitd__V1__AppendedRows none = LOGITD__V1__APPENDED_ROWS__INIT;
    Logitd__V1__Step step = LOGITD__V1__STEP__INIT;
    step.sequences = sequences;
    step.positions = positions;
    step.n_sequences = step.n_positions = ROWS;
    if (appended) {
        step.transport_case = LOGITD__V1__STEP__TRANSPORT_APPENDED;
        step.appended = &none;
        step.given_tokens = tokens;
        step.n_given_tokens = ROWS;
    } else {
        step.transport_case = LOGITD__V1__STEP__TRANSPORT_SHARED;
        step.shared = &shared;
        step.layout = &layout;
    }
    Logitd__V1__StreamRequest request = LOGITD__V1__STREAM_REQUEST__INIT;
    request.id = position + 1;
    request.step = &step;
    send_request(service, &request);
}

static void receive_rows(struct ld_embedded *service, size_t count) {
    while (count > 0) {
        struct ld_error error;
        ld_embedded_replies replies = {0};
        assert_true(ld_embedded_receive(service, INFINITY, &replies, &error));
        for (size_t i = 0; i < replies.count; i++) {
            Logitd__V1__StreamResponse *response = logitd__v1__stream_response__unpack(
                NULL, replies.items[i].count, replies.items[i].items);
            const Logitd__V1__RowResults *rows = response->rows;
            assert_true(response->error == NULL && (rows == NULL || rows->n_errors == 0));
            for (size_t k = 0; rows != NULL && k < rows->n_rows; k++, count--) {
                assert_int_equal(rows->tokens[k], rows->rows[k] + response->request_id - 1);
            }
            logitd__v1__stream_response__free_unpacked(response, NULL);
        }
        ld_embedded_replies_free(&replies);
    }
}

static int make_logits(void **state) {
    (void)state;
    for (size_t row = 0; row < ROWS; row++) {
        for (size_t token = 0; token < WIDTH; token++) {
            logits[row][token] = token < row ? -INFINITY : -100.0F * (float)token;
        }
    }
    return 0;
}

static void lend(struct ld_embedded *service, uint64_t request_id) {
    struct ld_error error;
    assert_true(
        ld_embedded_lend(service, (struct ld_bitmask){request_id, *bitmask, WORDS}, &error));
}

static void steps_in_flight_keep_their_order(void **state) {
    (void)state;
    struct ld_embedded *service = start();
    for (uint32_t position = 0; position < STEPS; position++) {
        send_step(service, position, position % 3 == 2);
    }
    receive_rows(service, (size_t)STEPS * ROWS);
    ld_embedded_free(service);
}

static void masks_go_to_a_bitmask_until_it_is_recalled(void **state) {
    (void)state;
    struct ld_embedded *service = start();
    for (uint32_t position = 0; position < 2; position++) {
        lend(service, position + 1);
        send_step(service, position, true);
        if (position == 1) {
            ld_embedded_recall(service, position + 1);
        }
        receive_rows(service, ROWS);
        for (uint32_t row = 0; row < ROWS; row++) {
            assert_int_equal(bitmask[row][row / 32], ~(1U << row % 32));
        }
    }
    ld_embedded_free(service);
}

static atomic_bool finished;

static void *disturb(void *service) {
    for (uint64_t turn = 0; !atomic_load(&finished); turn++) {
        ld_embedded_wake(service);
        ld_embedded_recall(service, turn % STEPS);
        sched_yield();
    }
    return NULL;
}

static void another_thread_may_wake_it_and_recall_at_any_time(void **state) {
    (void)state;
    struct ld_embedded *service = start();
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, disturb, service), 0);
    for (uint32_t position = 0; position < STEPS; position++) {
        lend(service, position + 1);
        send_step(service, position, true);
        receive_rows(service, ROWS);
    }
    atomic_store(&finished, true);
    pthread_join(thread, NULL);
    ld_embedded_free(service);
}

static void it_can_be_freed_with_work_under_way(void **state) {
    (void)state;
    struct ld_embedded *service = start();
    for (uint32_t position = 0; position < STEPS; position++) {
        send_step(service, position, false);
    }
    struct ld_error error;
    ld_embedded_replies replies = {0};
    assert_true(ld_embedded_receive(service, 0, &replies, &error));
    ld_embedded_replies_free(&replies);
    ld_embedded_free(service);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_in_flight_keep_their_order),
        cmocka_unit_test(masks_go_to_a_bitmask_until_it_is_recalled),
        cmocka_unit_test(another_thread_may_wake_it_and_recall_at_any_time),
        cmocka_unit_test(it_can_be_freed_with_work_under_way),
    };
    return cmocka_run_group_tests(tests, make_logits, NULL);
}
