#include <stdio.h>
#include <uv.h>

#include "service/cli/command.h"
#include "service/cli/values.h"
#include "service/cli/vocabulary_flag.h"
#include "service/server/listen.h"
#include "service/server/memory.h"
#include "service/server/server.h"

enum {
    MAX_THREADS = 1024,
    MAX_DEFAULT_THREADS = 32,
    MAX_NAMED_VOCABULARIES = 256,
    LEAST_MESSAGE_SIZE = 1024,
    DEFAULT_MESSAGE_SIZE = 256 << 20,
    DEFAULT_SHARED_MEMORY = 1 << 30,
};

#define MAX_SHARED_MEMORY (UINT64_C(1) << 40)

struct settings {
    struct ld_server_settings server;
    struct ld_vocabulary_flag vocabularies[MAX_NAMED_VOCABULARIES];
    size_t vocabulary_count;
    struct ld_arena arena;
};

static bool take_listen(void *context, const char *value, struct ld_error *error) {
    struct ld_server_settings *server = &((struct settings *)context)->server;
    if (server->address_count == LD_MAX_LISTENERS) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "the limit is %d addresses", LD_MAX_LISTENERS);
    }
    server->addresses[server->address_count++] = value;
    return ld_address_check(value, error);
}

static bool take_vocabulary(void *context, const char *value, struct ld_error *error) {
    struct settings *settings = context;
    if (settings->vocabulary_count == MAX_NAMED_VOCABULARIES) {
        return LD_FAIL(error, LD_LIMIT_EXCEEDED, "the limit is %d vocabularies",
                       MAX_NAMED_VOCABULARIES);
    }
    return ld_vocabulary_flag_parse(value, &settings->arena,
                                    &settings->vocabularies[settings->vocabulary_count++], error);
}

static bool take_threads(void *context, const char *value, struct ld_error *error) {
    uint64_t threads = 0;
    bool parsed = ld_parse_number(value, 1, MAX_THREADS, &threads, error);
    ((struct settings *)context)->server.threads = (unsigned)threads;
    return parsed;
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
    ((struct settings *)context)->server.simd = (enum ld_simd)index;
    return ld_simd_supported((enum ld_simd)index) ||
           LD_FAIL(error, LD_UNSUPPORTED,
                   "this processor cannot run those kernels; its best are %s",
                   ld_simd_name(ld_simd_best()));
}

static bool take_message_size(void *context, const char *value, struct ld_error *error) {
    uint64_t size = 0;
    bool parsed = ld_parse_size(value, LEAST_MESSAGE_SIZE, INT32_MAX, &size, error);
    ((struct settings *)context)->server.max_message_size = (uint32_t)size;
    return parsed;
}

static bool take_shared_memory(void *context, const char *value, struct ld_error *error) {
    uint64_t size = 0;
    bool parsed = ld_parse_size(value, 0, MAX_SHARED_MEMORY, &size, error);
    ((struct settings *)context)->server.shared_memory = size;
    return parsed;
}

static bool take_shared_memory_socket(void *context, const char *value, struct ld_error *error) {
    ((struct settings *)context)->server.shared_memory_socket = value;
    return ld_socket_path_check(value, error);
}

static bool load_vocabulary(const struct ld_vocabulary_flag *flag, struct ld_registry *registry,
                            struct ld_error *error) {
    struct ld_quoted name = ld_quote(ld_bytes_of(flag->name));
    struct ld_vocabulary *vocabulary = ld_vocabulary_load(flag->path, &flag->options, error);
    bool loaded = vocabulary != NULL && ld_registry_name(registry, flag->name, vocabulary, error);
    if (loaded) {
        size_t ends = ld_vocabulary_end_tokens(vocabulary).count;
        fprintf(stderr, "logitd: vocabulary %s has %u tokens and %zu end token%s\n", name.text,
                ld_vocabulary_size(vocabulary), ends, ends == 1 ? "" : "s");
    } else {
        ld_error_prefix(error, "vocabulary %s", name.text);
    }
    ld_vocabulary_release(vocabulary);
    return loaded;
}

static bool serve(struct settings *settings, struct ld_error *error) {
    struct ld_server_settings *server = &settings->server;
    if (server->address_count == 0) {
        server->addresses[server->address_count++] = "127.0.0.1:50051";
    }
    if (server->shared_memory == 0 && server->shared_memory_socket != NULL) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "--shared-memory-socket needs --shared-memory above 0");
    }
    for (size_t i = 0; i < settings->vocabulary_count; i++) {
        if (!load_vocabulary(&settings->vocabularies[i], server->registry, error)) {
            return false;
        }
    }
    ld_memory_configure();
    return ld_serve(server, error);
}

static enum ld_exit run(int argc, char **argv) {
    struct ld_registry registry = {0};
    unsigned processors = uv_available_parallelism();
    struct settings settings = {
        .server = {.threads = processors < MAX_DEFAULT_THREADS ? processors : MAX_DEFAULT_THREADS,
                   .simd = ld_simd_best(),
                   .max_message_size = DEFAULT_MESSAGE_SIZE,
                   .shared_memory = DEFAULT_SHARED_MEMORY,
                   .registry = &registry}};
    enum ld_exit status;
    struct ld_error error;
    if (ld_command_parse(&ld_serve_command, argc, argv, &settings, &status) &&
        !serve(&settings, &error)) {
        status = ld_command_fail(&error, LD_EXIT_FAILURE);
    }
    ld_registry_free(&registry);
    ld_arena_free(&settings.arena);
    return status;
}

static const struct ld_flag flags[] = {
    {"listen", "HOST:PORT|unix:PATH",
     "Where to serve; repeatable. Port 0 picks a free one. Default: 127.0.0.1:50051.", true,
     take_listen},
    {"vocabulary", "NAME=PATH[,eos=IDS][,special=IDS][,size=N]",
     "Loads a model's folder, a tokenizer.json, a tiktoken file or a SentencePiece\n"
     "model, for clients to use by name; repeatable. IDS are such as 2 or 0+5-9.",
     true, take_vocabulary},
    {"threads", "N", "The size of the sampling pool. Default: one for each processor, up to 32.",
     false, take_threads},
    {"simd", "NAME",
     "Forces a kernel set: scalar, avx2, avx512 or neon. It changes no result.\n"
     "Default: the best that the processor runs.",
     false, take_simd},
    {"max-message-size", "SIZE", "The largest request. Default: 256MiB.", false, take_message_size},
    {"shared-memory", "SIZE",
     "The quota of shared memory for all clients; 0 offers none. Default: 1GiB.", false,
     take_shared_memory},
    {"shared-memory-socket", "PATH",
     "Offers shared memory to clients on this host that connect by TCP.\n"
     "A unix: listener offers it by itself.",
     false, take_shared_memory_socket},
    {0},
};

const struct ld_command ld_serve_command = {
    .name = "serve",
    .summary = "Serve sampling over gRPC",
    .description = "Serves sampling over gRPC, until SIGTERM or SIGINT.",
    .flags = flags,
    .run = run,
};
