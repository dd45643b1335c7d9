/* Fills in what the flags leave open, checks that they agree, and serves. */
#include <inttypes.h>
#include <uv.h>

#include "cli/serve_flags.h"
#include "service/process/cgroup.h"
#include "service/process/heap.h"
#include "service/server/listen.h"
#include "service/server/memory.h"

enum {
    MAX_DEFAULT_THREADS = 32,
    DEFAULT_STREAMS = 16384,
    DEFAULT_MESSAGE_SIZE = 256 << 20,
    DEFAULT_SHARED_MEMORY = 1 << 30,
    DEFAULT_KEEPALIVE = 20,
    DEFAULT_GRACE_PERIOD = 5,
};

static uint64_t least_of(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

/* A size that was given must fit its share of the budget; a default one is cut to fit. */
static bool fit(uint64_t *size, uint64_t usual, uint64_t share, const char *flag,
                struct ld_error *error) {
    *size = *size == LD_UNSET_SIZE ? least_of(usual, share) : *size;
    return *size <= share || LD_FAIL(error, LD_INVALID_ARGUMENT,
                                     "%s is above its share of the memory budget, %" PRIu64
                                     " MiB; lower it, or raise --memory",
                                     flag, share >> 20);
}

static bool share_out_memory(struct ld_serve_settings *settings, struct ld_error *error) {
    struct ld_server_settings *server = &settings->server;
    if (settings->memory < LD_LEAST_BUDGET) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "the process may use %" PRIu64 " MiB of memory; it needs %zu MiB",
                       settings->memory >> 20, LD_LEAST_BUDGET >> 20);
    }
    server->budget = ld_budget_of(settings->memory);
    server->registry->upload_memory = least_of(LD_UPLOAD_MEMORY, server->budget.uploads);
    if (!fit(&settings->max_message_size, DEFAULT_MESSAGE_SIZE, server->budget.queued,
             "--max-message-size", error) ||
        !fit(&settings->shared_memory, DEFAULT_SHARED_MEMORY, server->budget.shared_memory,
             "--shared-memory", error)) {
        return false;
    }
    server->max_message_size = (uint32_t)settings->max_message_size;
    server->shared_memory = settings->shared_memory;
    return server->shared_memory > 0 || server->shared_memory_socket == NULL ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "--shared-memory-socket needs --shared-memory above 0");
}

static bool check_tls(const struct ld_server_settings *server, struct ld_error *error) {
    const char *const *files = server->tls_files;
    if (files[LD_TLS_CERTIFICATE] == NULL && files[LD_TLS_KEY] == NULL &&
        files[LD_TLS_CLIENT_CA] == NULL) {
        return true;
    }
    if (files[LD_TLS_CERTIFICATE] == NULL || files[LD_TLS_KEY] == NULL) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "TLS needs both --tls-certificate and --tls-key");
    }
    for (size_t i = 0; i < server->address_count; i++) {
        if (ld_socket_path(server->addresses[i]) == NULL) {
            return true;
        }
    }
    return LD_FAIL(error, LD_INVALID_ARGUMENT, "TLS is for TCP listeners, and there is none");
}

static bool check_authentication(const struct ld_serve_settings *settings, struct ld_error *error) {
    const struct ld_server_settings *server = &settings->server;
    if (server->token_file != NULL || server->tls_files[LD_TLS_CLIENT_CA] != NULL) {
        return !settings->allow_unauthenticated ||
               LD_FAIL(error, LD_INVALID_ARGUMENT,
                       "--allow-unauthenticated cannot go with --token-file or --tls-client-ca");
    }
    for (size_t i = 0; !settings->allow_unauthenticated && i < server->address_count; i++) {
        if (!ld_address_is_local(server->addresses[i])) {
            return LD_FAIL(error, LD_INVALID_ARGUMENT,
                           "%s is not a loopback address, so whoever can reach it would be served; "
                           "give --token-file or --tls-client-ca, or --allow-unauthenticated if "
                           "that is meant",
                           ld_quote(ld_bytes_of(server->addresses[i])).text);
        }
    }
    return true;
}

static bool load_vocabulary(const struct ld_vocabulary_flag *flag, struct ld_registry *registry,
                            struct ld_error *error) {
    struct ld_quoted name = ld_quote(ld_bytes_of(flag->name));
    struct ld_vocabulary *vocabulary = ld_vocabulary_load(flag->path, &flag->options, error);
    bool loaded = vocabulary != NULL && ld_registry_name(registry, flag->name, vocabulary, error);
    if (loaded) {
        size_t ends = ld_vocabulary_end_tokens(vocabulary).count;
        ld_journal(LD_INFO, NULL, "vocabulary %s has %u tokens and %zu end token%s", name.text,
                   ld_vocabulary_size(vocabulary), ends, ends == 1 ? "" : "s");
    } else {
        ld_error_prefix(error, "vocabulary %s", name.text);
    }
    ld_vocabulary_release(vocabulary);
    return loaded;
}

static bool load_vocabularies(struct ld_serve_settings *settings, struct ld_error *error) {
    for (size_t i = 0; i < settings->vocabulary_count; i++) {
        if (!load_vocabulary(&settings->vocabularies[i], settings->server.registry, error)) {
            return false;
        }
    }
    size_t room = settings->server.budget.new_work / 2;
    return ld_heap_used() <= room ||
           LD_FAIL(
               error, LD_INVALID_ARGUMENT,
               "the vocabularies take %zu MiB, and the budget has %zu MiB for them; raise --memory",
               ld_heap_used() >> 20, room >> 20);
}

static enum ld_exit serve(struct ld_serve_settings *settings, struct ld_error *error) {
    struct ld_server_settings *server = &settings->server;
    ld_journal_configure(settings->log_json, settings->log_level);
    if (server->address_count == 0) {
        server->addresses[server->address_count++] = "127.0.0.1:50051";
    }
    if (!check_tls(server, error) || !check_authentication(settings, error) ||
        !share_out_memory(settings, error)) {
        return LD_EXIT_USAGE;
    }
    if (!load_vocabularies(settings, error)) {
        return LD_EXIT_FAILURE;
    }
    ld_memory_configure(server->budget.messages);
    return ld_serve(server, error) ? LD_EXIT_SUCCESS : LD_EXIT_FAILURE;
}

static enum ld_exit run(int argc, char **argv) {
    struct ld_registry registry = {0};
    struct ld_cgroup_limits limits = ld_cgroup_limits("");
    uint64_t processors = least_of(uv_available_parallelism(), limits.processors);
    uint64_t machine_memory = uv_get_total_memory();
    struct ld_serve_settings settings = {
        .server = {.threads = (unsigned)least_of(processors, MAX_DEFAULT_THREADS),
                   .simd = ld_simd_best(),
                   .registry = &registry,
                   .max_streams = DEFAULT_STREAMS,
                   .keepalive = DEFAULT_KEEPALIVE,
                   .grace_period = DEFAULT_GRACE_PERIOD},
        .memory = limits.memory < machine_memory ? limits.memory : machine_memory / 2,
        .max_message_size = LD_UNSET_SIZE,
        .shared_memory = LD_UNSET_SIZE,
        .log_level = LD_INFO};
    enum ld_exit status;
    struct ld_error error;
    if (ld_command_parse(&ld_serve_command, argc, argv, &settings, &status)) {
        status = serve(&settings, &error);
        if (status != LD_EXIT_SUCCESS) {
            ld_journal(LD_ERROR, NULL, "%s", error.message);
        }
    }
    ld_registry_free(&registry);
    ld_arena_free(&settings.arena);
    return status;
}

const struct ld_command ld_serve_command = {
    .name = "serve",
    .summary = "Serve sampling over gRPC",
    .description = "Serves sampling over gRPC, until SIGTERM or SIGINT.",
    .variable_prefix = "LOGITD_",
    .flags = ld_serve_flags,
    .run = run,
};
