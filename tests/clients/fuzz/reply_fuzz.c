/* Runs a client against replies that the fuzzer makes up. This file stands in for link.c.
 *
 * The input is one byte of options, and then messages, each after its size in one byte. */
#include <math.h>
#include <stdlib.h>

#include "clients/c/client/link.h"
#include "logitd/v1/sampler.pb-c.h"

enum {
    WIDTH = 16
};

struct ld_link {
    bool streams;
    bool stated_limits;
    uint8_t info[32];
};

static struct ld_bytes script;

/* It runs so fast that every pause is over at once. */
double ld_link_now(void) {
    static double now;
    return now += 10;
}

struct ld_link *ld_link_new(const char *target, const struct ld_credentials *credentials) {
    (void)target, (void)credentials;
    return calloc(1, sizeof(struct ld_link));
}

void ld_link_free(struct ld_link *link) {
    free(link);
}

void ld_link_call(struct ld_link *link, const char *method) {
    link->streams = strstr(method, "/Stream") != NULL;
}

bool ld_link_is_writing(const struct ld_link *link) {
    (void)link;
    return false;
}

grpc_slice ld_link_lend(const struct ld_link *link, struct ld_bytes bytes) {
    (void)link;
    return grpc_slice_from_copied_buffer((const char *)bytes.data, bytes.size);
}

void ld_link_write(struct ld_link *link, grpc_slice *slices, size_t count, bool last) {
    (void)link, (void)last;
    for (size_t i = 0; i < count; i++) {
        grpc_slice_unref(slices[i]);
    }
}

static struct ld_bytes state_limits(struct ld_link *link) {
    Logitd__V1__GetInfoResponse info = LOGITD__V1__GET_INFO_RESPONSE__INIT;
    Logitd__V1__Limits limits = LOGITD__V1__LIMITS__INIT;
    limits.message_size = limits.rows = limits.sequences = 1 << 16;
    info.limits = &limits;
    link->stated_limits = true;
    return (struct ld_bytes){link->info, logitd__v1__get_info_response__pack(&info, link->info)};
}

enum ld_link_event ld_link_wait(struct ld_link *link, double seconds, struct ld_bytes *message,
                                struct ld_error *status) {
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
    /* So that gRPC does not start and stop for each input. */
    if (!grpc_is_initialized()) {
        grpc_init();
    }
    script = (struct ld_bytes){data + 1, size - 1};
    logitd_client_options options = logitd_client_options_default();
    options.transport = LOGITD_TRANSPORT_INLINE;
    options.top_n = data[0] & 1;
    options.wait_for_open = data[0] & 2;
    options.timeout = options.patience = INFINITY;
    options.rebalance = 0;
    logitd_sampler *client = logitd_connect("unix:never-dialled", &options, NULL);
    logitd_vocabulary *vocabulary = logitd_vocabulary_of_size(WIDTH, NULL, NULL);
    logitd_beam_options beams = logitd_beam_options_of(2);
    logitd_sequence *sequence = logitd_open(client, vocabulary, NULL, NULL);
    play(client, sequence, logitd_open_beams(client, vocabulary, NULL, &beams, NULL));
    logitd_vocabulary_free(vocabulary);
    logitd_sampler_free(client);
    return 0;
}
