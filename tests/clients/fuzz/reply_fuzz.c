/* Runs a client against replies that the fuzzer makes up.
 *
 * The input is one byte of options, and then messages, each after its size in one byte. */
#include <math.h>
#include <stdlib.h>

#include "clients/c/client/platform.h"
#include "logitd/v1/sampler.pb-c.h"

enum {
    WIDTH = 16
};

struct scripted_link {
    struct ld_link base;
    bool streams;
    bool stated_limits;
    uint8_t info[32];
};

static struct ld_bytes script;

static void free_link(struct ld_link *link) {
    free(link);
}

static void start_call(struct ld_link *link, const char *method) {
    ((struct scripted_link *)link)->streams = strstr(method, "/Stream") != NULL;
}

static bool is_writing(const struct ld_link *link) {
    (void)link;
    return false;
}

/* Reads each part's last byte, for the sanitizer to check. */
static void write_message(struct ld_link *link, struct ld_outgoing message) {
    (void)link;
    for (size_t i = 0; i < message.count; i++) {
        if (message.parts[i].size > 0) {
            (void)((const volatile uint8_t *)message.parts[i].data)[message.parts[i].size - 1];
        }
    }
}

static struct ld_bytes state_limits(struct scripted_link *link) {
    Logitd__V1__GetInfoResponse info = LOGITD__V1__GET_INFO_RESPONSE__INIT;
    Logitd__V1__Limits limits = LOGITD__V1__LIMITS__INIT;
    limits.message_size = limits.rows = limits.sequences = 1 << 16;
    info.limits = &limits;
    link->stated_limits = true;
    return (struct ld_bytes){link->info, logitd__v1__get_info_response__pack(&info, link->info)};
}

static enum ld_link_event await_event(struct ld_link *base, double seconds,
                                      struct ld_bytes *message, struct ld_error *status) {
    struct scripted_link *link = (struct scripted_link *)base;
    (void)seconds;
    if (script.size == 0 || script.data[0] >= script.size) {
        ld_error_set(status, LD_UNAUTHENTICATED, "the script has ended");
        return LD_LINK_ENDED;
    }
    if (link->streams) {
        *message = (struct ld_bytes){script.data + 1, script.data[0]};
        script = (struct ld_bytes){message->data + message->size, script.size - 1 - message->size};
        return LD_LINK_MESSAGE;
    }
    if (link->stated_limits) {
        status->code = LD_OK;
        return LD_LINK_ENDED;
    }
    *message = state_limits(link);
    return LD_LINK_MESSAGE;
}

static struct ld_link *dial(const struct ld_replica *replica, const logitd_client_options *options,
                            struct ld_error *error) {
    (void)replica, (void)options;
    struct scripted_link *link = calloc(1, sizeof *link);
    if (link == NULL) {
        ld_out_of_memory(error);
        return NULL;
    }
    link->base = (struct ld_link){start_call, is_writing, write_message, await_event, free_link};
    return &link->base;
}

static bool succeed(struct ld_error *error) {
    (void)error;
    return true;
}

/* It runs so fast that every pause is over at once. */
static double now(void) {
    static double time;
    return time += 10;
}

static void skip_sleep(double seconds) {
    (void)seconds;
}

static bool fix_key(uint64_t *bits, struct ld_error *error) {
    *bits = 0;
    return succeed(error);
}

static struct ld_background_job *work_at_once(void (*work)(void *context), void *context) {
    work(context);
    return NULL;
}

/* A client with inline rows and a unix address needs no more. */
static const struct ld_platform platform = {.start = succeed,
                                            .check_process = succeed,
                                            .now = now,
                                            .sleep = skip_sleep,
                                            .random = fix_key,
                                            .start_job = work_at_once,
                                            .dial = dial};

static void require(bool promise) {
    if (!promise) {
        abort();
    }
}

static void check_token(const logitd_result *result) {
    require(result->text.data[result->text.size] == '\0');
    require(result->piece.data[result->piece.size] == '\0');
    require(result->error != NULL || (result->token >= 0 && result->token < WIDTH));
}

static void check_beams(logitd_results beams, size_t count, size_t rows) {
    for (size_t i = 0; i < count; i++) {
        check_token(beams[i]);
        require(beams[i]->parent < rows);
    }
}

static void play(logitd_sampler *client, logitd_sequence *sequence, logitd_sequence *search) {
    static const float logits[4 * WIDTH];
    const logitd_tokens draft = {(logitd_token[]){1}, 1};
    logitd_batch batch =
        logitd_batch_of((logitd_sequence *[]){sequence, search}, 2, logits, LOGITD_F32, WIDTH);
    batch.drafts = (logitd_tokens[]){draft, {0}};
    logitd_results results = NULL;
    for (size_t rows = 1, step = 0; step < 2 && rows > 0; step++) {
        results = logitd_step(client, &batch, NULL);
        if (results == NULL) {
            return;
        }
        check_token(results[0]);
        check_token(results[1]);
        check_beams(results[2]->running, results[2]->running_count, rows);
        check_beams(results[2]->finished, results[2]->finished_count, rows);
        rows = results[2]->error == NULL ? results[2]->running_count : rows;
    }
    uint32_t bits;
    logitd_append(sequence, draft, NULL);
    logitd_rewind(sequence, 2, NULL);
    logitd_masks(client, &sequence, 1, &bits, 1, NULL);
    logitd_fork(sequence, 1, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) {
        return 0;
    }
    script = (struct ld_bytes){data + 1, size - 1};
    logitd_client_options options = logitd_client_options_default();
    options.transport = LOGITD_TRANSPORT_INLINE;
    options.top_n = data[0] & 1;
    options.wait_for_open = data[0] & 2;
    options.timeout = options.patience = INFINITY;
    options.rebalance = 0;
    logitd_sampler *client =
        ld_client_new(&platform, (const char *[]){"unix:scripted"}, 1, &options, NULL);
    logitd_vocabulary *vocabulary = logitd_vocabulary_of_size(WIDTH, NULL, NULL);
    logitd_beam_options beams = logitd_beam_options_of(2);
    logitd_sequence *sequence = logitd_open(client, vocabulary, NULL, NULL);
    play(client, sequence, logitd_open_beams(client, vocabulary, NULL, &beams, NULL));
    logitd_vocabulary_free(vocabulary);
    logitd_sampler_free(client);
    return 0;
}
