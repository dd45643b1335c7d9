/* The gRPC server. */
#pragma once

#include "sampling/cpu/simd.h"
#include "service/batch/registry.h"
#include "service/process/budget.h"
#include "service/security/tls.h"

#define LD_MAX_LISTENERS 16

struct ld_server_settings {
    const char *addresses[LD_MAX_LISTENERS]; /* each HOST:PORT or unix:PATH */
    size_t address_count;
    unsigned threads; /* in the sampling pool */
    enum ld_simd simd;
    uint32_t max_message_size;
    size_t shared_memory;             /* the quota; 0 offers none */
    const char *shared_memory_socket; /* besides those beside unix: listeners; may be NULL */
    struct ld_registry *registry;
    struct ld_budget budget;
    unsigned max_streams;
    /* In seconds. */
    unsigned keepalive;
    unsigned drain_delay;
    unsigned grace_period;
    /* Each of these may be NULL. */
    const char *metrics_address;
    const char *tls_files[LD_TLS_FILE_COUNT];
    const char *token_file;
    const char *catalog_folder;
};

/* Serves on the calling thread until SIGTERM or SIGINT. Returns false if it cannot start. */
bool ld_serve(const struct ld_server_settings *settings, struct ld_error *error);
