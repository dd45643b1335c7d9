/* `logitd load`: from flags to a plan. */
#include "cli/command.h"

#include "base/array.h"
#include "cli/load/report.h"
#include "cli/load/vocabulary.h"
#include "cli/values.h"
#include "mask/vocabulary/vocabulary.h"

enum {
    MAX_STREAMS = 1024,
    MAX_SEQUENCES = 65536,
    MAX_LENGTH = 1 << 20,
    MAX_CHECKED = 100 * 1000 * 1000,
    MAX_RATE = 100 * 1000 * 1000,
    MAX_SECONDS = 7 * 24 * 60 * 60,
    MAX_BUFFER_GIB = 16,
    DEFAULT_WIDTH = 128256,
    DEFAULT_NUCLEUS = 10,
    DEFAULT_SECONDS = 10,
};

struct settings {
    struct ld_workload plan; /* first, so that the context of a flag is either */
    const char *logits;
    uint32_t width;
    uint32_t nucleus;
    bool json;
};

static bool parse_count(const char *value, uint32_t least, uint32_t most, uint32_t *count,
                        struct ld_error *error) {
    uint64_t number = 0;
    bool parsed = ld_parse_number(value, least, most, &number, error);
    *count = (uint32_t)number;
    return parsed;
}

/* Defines take_NAME, which parses a number into a field of the settings. */
#define NUMBER_FLAG(name, parse, field, least, most)                                               \
    static bool take_##name(void *context, const char *value, struct ld_error *error) {            \
        return parse(value, least, most, &((struct settings *)context)->field, error);             \
    }

NUMBER_FLAG(streams, parse_count, plan.streams, 1, MAX_STREAMS)
NUMBER_FLAG(batch, parse_count, plan.batch, 1, MAX_SEQUENCES)
NUMBER_FLAG(sequences, parse_count, plan.sequences, 1, MAX_SEQUENCES)
NUMBER_FLAG(length, parse_count, plan.mix.mean_length, 1, MAX_LENGTH)
NUMBER_FLAG(width, parse_count, width, 1, LD_MAX_VOCABULARY_SIZE)
NUMBER_FLAG(nucleus, parse_count, nucleus, 1, LD_MAX_VOCABULARY_SIZE)
NUMBER_FLAG(top_n, parse_count, plan.client.top_n, 1, LD_MAX_VOCABULARY_SIZE)
NUMBER_FLAG(steps, parse_count, plan.steps, 1, UINT32_MAX)
NUMBER_FLAG(check, parse_count, plan.checked, 0, MAX_CHECKED)
NUMBER_FLAG(seed, parse_count, plan.seed, 0, UINT32_MAX)
NUMBER_FLAG(rate, ld_parse_real, plan.rate, 1, MAX_RATE)
NUMBER_FLAG(duration, ld_parse_real, plan.duration, 0.001, MAX_SECONDS)
NUMBER_FLAG(warmup, ld_parse_real, plan.warmup, 0, MAX_SECONDS)
NUMBER_FLAG(patience, ld_parse_real, plan.client.patience, 0.001, MAX_SECONDS)
NUMBER_FLAG(rebalance, ld_parse_real, plan.client.rebalance, 0, MAX_SECONDS)
NUMBER_FLAG(timeout, ld_parse_real, plan.client.timeout, 0.001, MAX_SECONDS)

/* Defines take_NAME, which keeps the value as one of the client's options. */
#define CLIENT_FLAG(name)                                                                          \
    static bool take_##name(void *context, const char *value, struct ld_error *error) {            \
        (void)error;                                                                               \
        ((struct ld_workload *)context)->client.name = value;                                      \
        return true;                                                                               \
    }

CLIENT_FLAG(tls_ca)
CLIENT_FLAG(tls_certificate)
CLIENT_FLAG(tls_key)
CLIENT_FLAG(tls_server_name)
CLIENT_FLAG(token_file)

static bool take_allow_cleartext_token(void *context, const char *value, struct ld_error *error) {
    bool allowed;
    bool parsed = ld_parse_switch(value, &allowed, error);
    ((struct ld_workload *)context)->client.allow_cleartext_token = allowed;
    return parsed;
}

static bool take_target(void *context, const char *value, struct ld_error *error) {
    struct ld_workload *plan = context;
    if (plan->target_count == LD_MAX_TARGETS) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "the limit is %d targets", LD_MAX_TARGETS);
    }
    plan->targets[plan->target_count++] = value;
    return true;
}

static bool take_mix(void *context, const char *value, struct ld_error *error) {
    return ld_mix_add(&((struct ld_workload *)context)->mix, value, error);
}

static bool take_vocabulary(void *context, const char *value, struct ld_error *error) {
    struct ld_workload *plan = context;
    plan->vocabulary = ld_load_read_vocabulary(value, error);
    return plan->vocabulary != NULL;
}

static bool take_logits(void *context, const char *value, struct ld_error *error) {
    (void)error;
    ((struct settings *)context)->logits = value;
    return true;
}

static bool take_format(void *context, const char *value, struct ld_error *error) {
    static const char *const names[] = {"f32", "f16", "bf16"};
    size_t index;
    bool parsed = ld_parse_word(value, names, LD_COUNT_OF(names), &index, error);
    ((struct ld_workload *)context)->rows.format = (logitd_format)index;
    return parsed;
}

static bool take_transport(void *context, const char *value, struct ld_error *error) {
    static const char *const names[] = {"auto", "inline", "shared"};
    size_t index;
    bool parsed = ld_parse_word(value, names, LD_COUNT_OF(names), &index, error);
    ((struct ld_workload *)context)->client.transport = (logitd_transport)index;
    return parsed;
}

static bool take_report_format(void *context, const char *value, struct ld_error *error) {
    size_t index;
    bool parsed = ld_parse_word(value, (const char *[]){"text", "json"}, 2, &index, error);
    ((struct settings *)context)->json = index == 1;
    return parsed;
}

static bool check_flags(const struct settings *settings, struct ld_error *error) {
    const struct ld_workload *plan = &settings->plan;
    if (plan->target_count == 0) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "name the service to load, with --target HOST:PORT or --target unix:PATH");
    }
    if (settings->logits != NULL && (settings->width != 0 || settings->nucleus != 0)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "--width and --nucleus shape made-up rows, so neither goes with --logits");
    }
    return plan->sequences == 0 || plan->sequences >= plan->batch ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "--sequences must be at least --batch, which is %u",
                   plan->batch);
}

static bool make_rows(struct settings *settings, struct ld_error *error) {
    struct ld_workload *plan = &settings->plan;
    if (settings->logits != NULL) {
        return ld_rows_read(&plan->rows, settings->logits, error);
    }
    uint32_t width = settings->width;
    if (width == 0) {
        width = plan->vocabulary == NULL ? DEFAULT_WIDTH
                                         : (uint32_t)logitd_vocabulary_size(plan->vocabulary);
    }
    if (settings->nucleus > width) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "--nucleus must be at most the width, which is %u", width);
    }
    uint32_t nucleus = settings->nucleus == 0 ? DEFAULT_NUCLEUS : settings->nucleus;
    return ld_rows_invent(&plan->rows, width, nucleus, plan->seed, error);
}

static bool check_sizes(const struct ld_workload *plan, struct ld_error *error) {
    size_t tokens = logitd_vocabulary_size(plan->vocabulary);
    if (plan->rows.width < tokens) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the rows have %zu values, but the vocabulary has %zu tokens",
                       plan->rows.width, tokens);
    }
    size_t size = plan->streams * plan->stream_rows * ld_rows_row_size(&plan->rows);
    return size <= (size_t)MAX_BUFFER_GIB << 30 ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED,
                   "the streams' rows would take %zu MiB, and the limit is %d GiB; lower --streams "
                   "or --batch",
                   size >> 20, MAX_BUFFER_GIB);
}

static bool complete_plan(struct settings *settings, struct ld_error *error) {
    struct ld_workload *plan = &settings->plan;
    if (!check_flags(settings, error) || !make_rows(settings, error)) {
        return false;
    }
    size_t at_once = (size_t)plan->streams * plan->batch;
    plan->stream_rows = (plan->rows.count + at_once - 1) / at_once * plan->batch;
    if (plan->sequences == 0) {
        plan->sequences = plan->batch;
    }
    if (plan->duration == 0) {
        plan->duration = plan->steps == 0 ? DEFAULT_SECONDS : MAX_SECONDS;
    }
    if (plan->vocabulary == NULL) {
        plan->vocabulary = ld_load_invent_vocabulary(plan->rows.width, error);
    }
    return plan->vocabulary != NULL && check_sizes(plan, error) &&
           (plan->mix.count > 0 || ld_mix_add(&plan->mix, "chat", error)) &&
           ld_mix_finish(&plan->mix, plan->vocabulary, plan->seed, error);
}

static enum ld_exit load(struct settings *settings) {
    struct ld_error error;
    struct ld_load_outcome outcome = {0};
    if (!complete_plan(settings, &error)) {
        return ld_command_fail(&error, LD_EXIT_USAGE);
    }
    if (!ld_load_run(&settings->plan, &outcome, &error)) {
        return ld_command_fail(&error, LD_EXIT_FAILURE);
    }
    (settings->json ? ld_report_json : ld_report_table)(&outcome);
    const struct ld_error *fault = &outcome.totals.first_fault;
    return fault->code == LD_OK ? LD_EXIT_SUCCESS : ld_command_fail(fault, LD_EXIT_FAILURE);
}

static enum ld_exit run(int argc, char **argv) {
    struct settings settings = {.plan = {.client = logitd_client_options_default(),
                                         .streams = 1,
                                         .batch = 64,
                                         .mix.mean_length = 500,
                                         .rows.format = LOGITD_BF16,
                                         .warmup = 1,
                                         .checked = 1000 * 1000}};
    struct ld_workload *plan = &settings.plan;
    plan->client.wait_for_open = false;
    enum ld_exit status;
    if (ld_command_parse(&ld_load_command, argc, argv, &settings, &status)) {
        status = load(&settings);
    }
    logitd_vocabulary_free(plan->vocabulary);
    free(plan->rows.bytes);
    ld_arena_free(&plan->mix.arena);
    return status;
}

static const struct ld_flag flags[] = {
    {"target", "HOST:PORT|unix:PATH",
     "The service to load; required, and repeatable up to 64 times. Streams spread over its "
     "replicas.",
     true, take_target},
    {"streams", "N", "Workers, each with a stream and a thread; up to 1024. Default: 1.", false,
     take_streams},
    {"batch", "N", "Rows in a step; up to 65536. Default: 64.", false, take_batch},
    {"sequences", "N",
     "Sequences open on each stream; they take turns. Up to 65536. Default: the batch.", false,
     take_sequences},
    {"length", "N", "The mean number of tokens before a sequence is replaced. Default: 500.", false,
     take_length},
    {"mix", "CASE[,KEY=VALUE...]",
     "A kind of sequence; repeatable up to 256 times. Default: chat.\n"
     "Cases: chat, greedy, plain, top_k, top_p, min_p, json, grammar, regex.\n"
     "Keys: weight, temperature, top_k, top_p, min_p, repetition_penalty, "
     "frequency_penalty, presence_penalty, logprobs, prompt (its length), biases "
     "(how many), schema=FILE, grammar=FILE and, last, regex=PATTERN.",
     true, take_mix},
    {"vocabulary", "PATH[,eos=IDS][,special=IDS][,size=N]",
     "A tokenizer, as logitd serve takes one. Default: made-up words.", false, take_vocabulary},
    {"logits", "FILE",
     "Recorded rows, as numpy.save writes them, in up to 4 GiB. The streams divide them, and may "
     "hold 16 GiB together. Default: made-up rows.",
     false, take_logits},
    {"width", "N", "The width of made-up rows. Default: the vocabulary's size, or 128256.", false,
     take_width},
    {"nucleus", "N", "How many tokens hold 95% of a made-up row's mass. Default: 10.", false,
     take_nucleus},
    {"format", "f32|f16|bf16", "The number format in which logits are sent. Default: bf16.", false,
     take_format},
    {"transport", "auto|inline|shared",
     "How rows travel. Default: auto, which is shared memory on a unix: address and otherwise "
     "inline.",
     false, take_transport},
    {"top-n", "N", "Sends sparse rows of this many logits.", false, take_top_n},
    {"rate", "TOKENS",
     "A fixed rate a second, over all streams. Latency then counts from when a step "
     "was due. Default: each stream sends a step as soon as its last is answered.",
     false, take_rate},
    {"duration", "SECONDS",
     "How long to measure, up to a week. Default: 10, unless --steps is given.", false,
     take_duration},
    {"steps", "N", "Ends each stream after this many measured steps.", false, take_steps},
    {"warmup", "SECONDS", "Load before the measuring starts. Default: 1.", false, take_warmup},
    {"check", "TOKENS", "How many answers to check; past that, an even sample. Default: 1000000.",
     false, take_check},
    {"timeout", "SECONDS", "How long a stream may wait for an answer, moves included. Default: 30.",
     false, take_timeout},
    {"patience", "SECONDS", "The silence after which a stream moves. Default: 2.", false,
     take_patience},
    {"rebalance", "SECONDS", "About how often a stream looks for new replicas, or 0. Default: 60.",
     false, take_rebalance},
    {"tls-ca", "FILE", "Turns on TLS, trusting these authorities (PEM).", false, take_tls_ca},
    {"tls-certificate", "FILE", "The client's certificate (PEM), for mutual TLS.", false,
     take_tls_certificate},
    {"tls-key", "FILE", "The certificate's private key (PEM).", false, take_tls_key},
    {"tls-server-name", "NAME",
     "The name to expect in the service's certificate. Default: the target's host.", false,
     take_tls_server_name},
    {"token-file", "FILE", "The first token there is sent as a bearer token.", false,
     take_token_file},
    {"allow-cleartext-token", NULL, "Lets that token go to another host without TLS.", false,
     take_allow_cleartext_token},
    {"seed", "N", "Chooses the rows and the sequences. Default: 0.", false, take_seed},
    {"report-format", "text|json", "The form of the report. Default: text.", false,
     take_report_format},
    {0},
};

const struct ld_command ld_load_command = {
    .name = "load",
    .summary = "Load a service, time it and check its answers",
    .description = "Loads a service as model workers would, and checks its answers against the "
                   "library. Exits with 1 if an answer is wrong, a row fails or a stream is lost.",
    .variable_prefix = "LOGITD_LOAD_",
    .flags = flags,
    .run = run,
};
