#include "cli/serve_flags.h"

#include "cli/values.h"
#include "service/server/listen.h"

enum {
    MAX_THREADS = 1024,
    MAX_STREAMS = 1 << 20,
    MOST_SECONDS = 86400,
    LEAST_MESSAGE_SIZE = 1024,
};

#define MOST_MEMORY (UINT64_C(1) << 44)

static struct ld_serve_settings *settings_of(void *context) {
    return context;
}

static bool take_number(const char *value, unsigned least, unsigned most, unsigned *number,
                        struct ld_error *error) {
    uint64_t wide = 0;
    bool parsed = ld_parse_number(value, least, most, &wide, error);
    *number = (unsigned)wide;
    return parsed;
}

static bool take_path(const char *value, const char **path, struct ld_error *error) {
    *path = value;
    return *value != '\0' || LD_FAIL(error, LD_INVALID_ARGUMENT, "expected a file's path");
}

static bool take_listen(void *context, const char *value, struct ld_error *error) {
    struct ld_server_settings *server = &settings_of(context)->server;
    if (server->address_count == LD_MAX_LISTENERS) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "the limit is %d addresses", LD_MAX_LISTENERS);
    }
    server->addresses[server->address_count++] = value;
    return ld_address_check(value, error);
}

static bool take_vocabulary(void *context, const char *value, struct ld_error *error) {
    struct ld_serve_settings *settings = context;
    if (settings->vocabulary_count == LD_MAX_NAMED_VOCABULARIES) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "the limit is %d vocabularies",
                       LD_MAX_NAMED_VOCABULARIES);
    }
    return ld_vocabulary_flag_parse(value, &settings->arena,
                                    &settings->vocabularies[settings->vocabulary_count++], error);
}

static bool take_threads(void *context, const char *value, struct ld_error *error) {
    return take_number(value, 1, MAX_THREADS, &settings_of(context)->server.threads, error);
}

static bool take_simd(void *context, const char *value, struct ld_error *error) {
    const char *names[LD_SIMD_COUNT];
    for (enum ld_simd simd = 0; simd < LD_SIMD_COUNT; simd++) {
        names[simd] = ld_simd_name(simd);
    }
    size_t index;
    if (!ld_parse_word(value, names, LD_SIMD_COUNT, &index, error)) {
        return false;
    }
    settings_of(context)->server.simd = (enum ld_simd)index;
    return ld_simd_supported((enum ld_simd)index) ||
           LD_FAIL(error, LD_UNSUPPORTED,
                   "this processor cannot run those kernels; its best are %s",
                   ld_simd_name(ld_simd_best()));
}

static bool take_memory(void *context, const char *value, struct ld_error *error) {
    return ld_parse_size(value, LD_LEAST_BUDGET, MOST_MEMORY, &settings_of(context)->memory, error);
}

static bool take_message_size(void *context, const char *value, struct ld_error *error) {
    return ld_parse_size(value, LEAST_MESSAGE_SIZE, INT32_MAX,
                         &settings_of(context)->max_message_size, error);
}

static bool take_shared_memory(void *context, const char *value, struct ld_error *error) {
    return ld_parse_size(value, 0, MOST_MEMORY, &settings_of(context)->shared_memory, error);
}

static bool take_shared_memory_socket(void *context, const char *value, struct ld_error *error) {
    settings_of(context)->server.shared_memory_socket = value;
    return ld_socket_path_check(value, error);
}

static bool take_max_streams(void *context, const char *value, struct ld_error *error) {
    return take_number(value, 1, MAX_STREAMS, &settings_of(context)->server.max_streams, error);
}

static bool take_keepalive(void *context, const char *value, struct ld_error *error) {
    return take_number(value, 1, MOST_SECONDS, &settings_of(context)->server.keepalive, error);
}

static bool take_drain_delay(void *context, const char *value, struct ld_error *error) {
    return take_number(value, 0, MOST_SECONDS, &settings_of(context)->server.drain_delay, error);
}

static bool take_grace_period(void *context, const char *value, struct ld_error *error) {
    return take_number(value, 0, MOST_SECONDS, &settings_of(context)->server.grace_period, error);
}

static bool take_certificate(void *context, const char *value, struct ld_error *error) {
    return take_path(value, &settings_of(context)->server.tls_files[LD_TLS_CERTIFICATE], error);
}

static bool take_key(void *context, const char *value, struct ld_error *error) {
    return take_path(value, &settings_of(context)->server.tls_files[LD_TLS_KEY], error);
}

static bool take_client_ca(void *context, const char *value, struct ld_error *error) {
    return take_path(value, &settings_of(context)->server.tls_files[LD_TLS_CLIENT_CA], error);
}

static bool take_token_file(void *context, const char *value, struct ld_error *error) {
    return take_path(value, &settings_of(context)->server.token_file, error);
}

static bool take_allow_unauthenticated(void *context, const char *value, struct ld_error *error) {
    return ld_parse_switch(value, &settings_of(context)->allow_unauthenticated, error);
}

static bool take_catalogs(void *context, const char *value, struct ld_error *error) {
    return take_path(value, &settings_of(context)->server.catalog_folder, error);
}

static bool take_metrics(void *context, const char *value, struct ld_error *error) {
    settings_of(context)->server.metrics_address = value;
    return (ld_socket_path(value) == NULL && ld_address_check(value, error)) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "expected HOST:PORT, such as 127.0.0.1:9464");
}

static bool take_log_format(void *context, const char *value, struct ld_error *error) {
    size_t index = 0;
    bool parsed = ld_parse_word(value, (const char *[]){"text", "json"}, 2, &index, error);
    settings_of(context)->log_json = index == 1;
    return parsed;
}

static bool take_log_level(void *context, const char *value, struct ld_error *error) {
    size_t index = 0;
    bool parsed = ld_parse_word(value, ld_level_names, LD_LEVEL_COUNT, &index, error);
    settings_of(context)->log_level = (enum ld_level)index;
    return parsed;
}

const struct ld_flag ld_serve_flags[] = {
    {"listen", "HOST:PORT|unix:PATH",
     "Where to serve; repeatable. Port 0 picks a free one. Default: 127.0.0.1:50051.", true,
     take_listen},
    {"vocabulary", "NAME=PATH[,eos=IDS][,special=IDS][,size=N]",
     "Loads a model's folder, a tokenizer.json, a tiktoken file or a SentencePiece "
     "model, for clients to use by name; repeatable. IDS are such as 2 or 0+5-9.",
     true, take_vocabulary},
    {"catalogs", "FOLDER", "Serves each NAME.catalog there by its name, and follows new versions.",
     false, take_catalogs},
    {"threads", "N",
     "The size of the sampling pool. "
     "Default: one for each processor that the CPU quota allows, up to 32.",
     false, take_threads},
    {"simd", "scalar|avx2|avx512|neon",
     "Forces a kernel set. It changes no result. "
     "Default: the best that the processor runs.",
     false, take_simd},
    {"memory", "SIZE",
     "The budget for all memory, such as 2GiB; at least 256MiB. Default: the container's limit, or "
     "half of the machine's.",
     false, take_memory},
    {"max-streams", "N", "The most calls that may be open. Default: 16384.", false,
     take_max_streams},
    {"max-message-size", "SIZE",
     "The largest request. Default: 256MiB, or less under a small budget.", false,
     take_message_size},
    {"shared-memory", "SIZE",
     "The quota of shared memory for all clients; 0 offers none. "
     "Default: 1GiB, or less under a small budget.",
     false, take_shared_memory},
    {"shared-memory-socket", "PATH",
     "Offers shared memory to clients on this host that connect by TCP. "
     "A unix: listener offers it by itself.",
     false, take_shared_memory_socket},
    {"tls-certificate", "FILE",
     "Serves TCP listeners over TLS, with this PEM chain. It is read again when it changes.", false,
     take_certificate},
    {"tls-key", "FILE", "The certificate's private key.", false, take_key},
    {"tls-client-ca", "FILE", "Clients must show a certificate from one of these authorities.",
     false, take_client_ca},
    {"token-file", "FILE", "Calls must bring one of these bearer tokens, listed one a line.", false,
     take_token_file},
    {"allow-unauthenticated", NULL,
     "Lets a listener beyond loopback serve whoever can connect. Otherwise it needs --token-file "
     "or "
     "--tls-client-ca.",
     false, take_allow_unauthenticated},
    {"metrics", "HOST:PORT", "Serves /metrics, /livez and /readyz there, over plain HTTP.", false,
     take_metrics},
    {"log-format", "text|json", "The form of the log, on standard error. Default: text.", false,
     take_log_format},
    {"log-level", "debug|info|warning|error", "The least that is logged. Default: info.", false,
     take_log_level},
    {"keepalive", "SECONDS",
     "A silent peer is pinged after this long, and dropped after twice it. Default: 20.", false,
     take_keepalive},
    {"drain-delay", "SECONDS", "After SIGTERM, how long to serve on while not ready. Default: 0.",
     false, take_drain_delay},
    {"grace-period", "SECONDS", "How long calls have to finish, after that delay. Default: 5.",
     false, take_grace_period},
    {0},
};
