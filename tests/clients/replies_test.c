/* A client whose replies from the real service are tampered with on their way in: malformed, or
 * turned into refusals for want of room. */
#include <math.h>

#include "clients/c/client/decode.h"
#include "clients/c/platform/system.h"
#include "tests/clients/service.h"
#include "tests/library/calls.h"

enum {
    WIDTH = 50
};

typedef Logitd__V1__StreamResponse reply_message;

static float logits[3 * WIDTH];
static void (*tamper)(reply_message *reply);
static unsigned countdown; /* tampering stops at 0 */

static enum ld_link_event (*real_wait)(struct ld_link *link, double seconds,
                                       struct ld_bytes *message, struct ld_error *status);

static enum ld_link_event tampered_wait(struct ld_link *link, double seconds,
                                        struct ld_bytes *message, struct ld_error *status) {
    static uint8_t packed[4096];
    enum ld_link_event event = real_wait(link, seconds, message, status);
    if (event == LD_LINK_MESSAGE && countdown > 0) {
        struct ld_arena arena = {0};
        reply_message *reply =
            ld_unpack_into(&arena, &logitd__v1__stream_response__descriptor, *message);
        /* What is no such message is the answer to GetInfo. */
        if (reply != NULL) {
            tamper(reply);
            *message = (struct ld_bytes){packed, logitd__v1__stream_response__pack(reply, packed)};
        }
        ld_arena_free(&arena);
    }
    return event;
}

static struct ld_link *dial_tampered(const struct ld_replica *replica,
                                     const logitd_client_options *options, struct ld_error *error) {
    struct ld_link *link = ld_system_platform.dial(replica, options, error);
    if (link != NULL) {
        real_wait = link->wait;
        link->wait = tampered_wait;
    }
    return link;
}

static logitd_sampler *connect_calmly(const struct service *service, size_t replicas,
                                      logitd_client_options options) {
    static struct ld_platform platform;
    platform = ld_system_platform;
    platform.dial = dial_tampered;
    options.patience = options.timeout;
    const char *addresses[] = {service->unix_address, service->tcp_address};
    logitd_sampler *client = ld_client_new(&platform, addresses, replicas, &options, NULL);
    assert_non_null(client);
    return client;
}

/* Defines a way to spoil one reply. */
#define SPOILER(name, change)                                                                      \
    static void name(reply_message *reply) {                                                       \
        countdown--;                                                                               \
        change;                                                                                    \
    }

SPOILER(another_request, reply->request_id += 99)
SPOILER(another_row, reply->rows->rows[0] = 7)
SPOILER(short_column, reply->rows->n_ranks = 0)
SPOILER(long_piece, reply->rows->piece_sizes[0] = UINT32_MAX)
SPOILER(missing_alternatives, reply->rows->top_counts[0] = 1)
SPOILER(token_out_of_range, reply->rows->tokens[0] = WIDTH)
SPOILER(nothing_answered, reply->rows = NULL)
SPOILER(another_parent, reply->beams[0]->beams->rows[0] = 1)
SPOILER(beam_out_of_range, reply->beams[0]->beams->tokens[0] = -1)
SPOILER(missing_score, reply->beams[0]->n_scores--)
SPOILER(no_beams, reply->beams[0]->beams = NULL)
SPOILER(another_command, reply->commands[0]->index = 3)
SPOILER(another_length, reply->commands[0]->position++)

static void spoil_next(void (*spoiler)(reply_message *)) {
    tamper = spoiler;
    countdown = 1;
}

static void a_malformed_reply_costs_a_stream_and_no_token(void **state) {
    void (*const of_rows[])(reply_message *) = {
        another_request,      another_row,        short_column,    long_piece,
        missing_alternatives, token_out_of_range, nothing_answered};
    void (*const of_beams[])(reply_message *) = {another_parent, beam_out_of_range, missing_score,
                                                 no_beams};
    void (*const of_commands[])(reply_message *) = {another_command, another_length};
    logitd_sampler *client = connect_calmly(*state, 1, logitd_client_options_default());
    logitd_sequence *sequence = open_greedy(client, WIDTH);
    logitd_vocabulary *vocabulary = logitd_vocabulary_of_size(WIDTH, NULL, NULL);
    logitd_beam_options beams = logitd_beam_options_of(1);
    logitd_sequence *search = logitd_open_beams(client, vocabulary, NULL, &beams, NULL);
    size_t length = 0;
    favour(logits, 1, WIDTH, 3);
    expect_token(logitd_sample(sequence, logits, LOGITD_F32, WIDTH, NULL), 3);
    for (length++; length <= LD_COUNT_OF(of_rows); length++) {
        spoil_next(of_rows[length - 1]);
        expect_token(logitd_sample(sequence, logits, LOGITD_F32, WIDTH, NULL), 3);
    }
    for (size_t i = 0; i < LD_COUNT_OF(of_beams); i++) {
        spoil_next(of_beams[i]);
        expect_token(logitd_sample(search, logits, LOGITD_F32, WIDTH, NULL)->running[0], 3);
    }
    for (size_t i = 0; i < LD_COUNT_OF(of_commands); i++) {
        spoil_next(of_commands[i]);
        assert_int_equal(logitd_append(sequence, TOKENS(1), NULL)->length, ++length);
    }
    assert_int_equal(logitd_client_statistics(client)->moves,
                     LD_COUNT_OF(of_rows) + LD_COUNT_OF(of_beams) + LD_COUNT_OF(of_commands));
    logitd_vocabulary_free(vocabulary);
    logitd_sampler_free(client);
}

/* A row with NaN fails and changes nothing, just as one without room does. In the end it is mended.
 */
static void find_no_room_for_nan(reply_message *reply) {
    for (size_t i = 0; reply->rows != NULL && i < reply->rows->n_errors; i++) {
        Logitd__V1__Error *error = reply->rows->errors[i]->error;
        if (error->code == LOGITD__V1__ERROR_CODE__ERROR_CODE_BAD_LOGITS) {
            error->code = LOGITD__V1__ERROR_CODE__ERROR_CODE_EXHAUSTED;
            logits[WIDTH] = --countdown > 0 ? NAN : 0;
        }
    }
}

static logitd_pending *submit_refused(logitd_sampler *client, logitd_sequence *sequence,
                                      unsigned refusals, bool uncommitted) {
    favour(logits, 3, WIDTH, 3);
    logits[WIDTH] = NAN;
    tamper = find_no_room_for_nan;
    countdown = refusals;
    logitd_batch batch = logitd_batch_of((logitd_sequence *[]){sequence, sequence, sequence}, 3,
                                         logits, LOGITD_F32, WIDTH);
    batch.uncommitted = (bool[]){false, uncommitted, false};
    return logitd_submit_borrowed(client, &batch, NULL);
}

static void a_row_without_room_is_retried_in_place_and_then_elsewhere(void **state) {
    for (size_t replicas = 1; replicas <= 2; replicas++) {
        logitd_sampler *client = connect_calmly(*state, replicas, logitd_client_options_default());
        const logitd_statistics *statistics = logitd_client_statistics(client);
        logitd_sequence *sequence = open_greedy(client, WIDTH);
        expect_favoured(submit_refused(client, sequence, 4, false), 3, WIDTH, 3);
        assert_int_equal(statistics->retried_rows, 4);
        assert_int_equal(statistics->moves, replicas - 1);
        expect_favoured(submit_refused(client, sequence, 1, true), 3, WIDTH, 3);
        assert_int_equal(logitd_rewind(sequence, 0, NULL)->length, 5);
        logitd_sampler_free(client);
    }
}

static void a_row_that_never_finds_room_fails_with_that_cause(void **state) {
    logitd_client_options options = logitd_client_options_default();
    options.timeout = 3;
    logitd_sampler *client = connect_calmly(*state, 1, options);
    logitd_sequence *sequence = open_greedy(client, WIDTH);
    logitd_results results = logitd_wait(submit_refused(client, sequence, 1000, false));
    expect_token(results[0], 3);
    expect_error(results[1]->error, LOGITD_EXHAUSTED, "no room within 3 s");
    assert_in_range(logitd_client_statistics(client)->retried_rows, 1, 10);
    countdown = 0;
    assert_int_equal(logitd_sample(sequence, logits, LOGITD_F32, WIDTH, NULL)->length, 2);
    logitd_sampler_free(client);
}

/* Opens are the commands whose results have a vocabulary. Their rows then get the same error. */
static void find_no_room_for_opens(reply_message *reply) {
    static Logitd__V1__Error error = LOGITD__V1__ERROR__INIT;
    static Logitd__V1__RowError row_error = LOGITD__V1__ROW_ERROR__INIT;
    static Logitd__V1__RowError *row_errors[] = {&row_error};
    static bool refused;
    error.code = LOGITD__V1__ERROR_CODE__ERROR_CODE_EXHAUSTED;
    row_error.error = &error;
    for (size_t i = 0; i < reply->n_commands; i++) {
        if (reply->commands[i]->vocabulary != NULL) {
            reply->commands[i]->error = &error;
            refused = true;
        }
    }
    if (refused && reply->rows != NULL && reply->rows->n_rows > 0) {
        logitd__v1__row_results__init(reply->rows);
        reply->rows->errors = row_errors;
        reply->rows->n_errors = 1;
    }
    countdown -= refused && reply->done;
    refused &= !reply->done;
}

static void an_open_without_room_is_retried_unless_it_is_waited_for(void **state) {
    logitd_client_options options = logitd_client_options_default();
    favour(logits, 1, WIDTH, 3);
    for (int waits = 0; waits < 2; waits++) {
        options.wait_for_open = waits;
        logitd_sampler *client = connect_calmly(*state, 1, options);
        expect_token(logitd_sample(open_greedy(client, WIDTH), logits, LOGITD_F32, WIDTH, NULL), 3);
        tamper = find_no_room_for_opens;
        countdown = 2;
        logitd_vocabulary *vocabulary = logitd_vocabulary_of_size(WIDTH, NULL, NULL);
        for (int i = 0; waits && i < 2; i++) {
            EXPECT_REFUSAL(logitd_open(client, vocabulary, NULL, &error), LOGITD_EXHAUSTED, "");
        }
        logitd_vocabulary_free(vocabulary);
        expect_token(logitd_sample(open_greedy(client, WIDTH), logits, LOGITD_F32, WIDTH, NULL), 3);
        assert_true(countdown == 0 && logitd_client_statistics(client)->moves == 0);
        logitd_sampler_free(client);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_malformed_reply_costs_a_stream_and_no_token),
        cmocka_unit_test(a_row_without_room_is_retried_in_place_and_then_elsewhere),
        cmocka_unit_test(a_row_that_never_finds_room_fails_with_that_cause),
        cmocka_unit_test(an_open_without_room_is_retried_unless_it_is_waited_for),
    };
    return cmocka_run_group_tests(tests, service_set_up, service_tear_down);
}
