/* Clients that run on gRPC and the operating system. */
#include "clients/c/platform/system.h"

#include <errno.h>
#include <grpc/grpc.h>
#include <unistd.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool watches_forks;
static bool forked;

static void enter_child(void) {
    forked = true;
    ld_mappings_disown();
}

static void watch_forks(void) {
    watches_forks = pthread_atfork(ld_mappings_lock, ld_mappings_unlock, enter_child) == 0;
}

/* A child has its parent's sockets, and gRPC's locks without gRPC's threads. Those threads can
 * outlast the last client, so a new client in the child is no safer than an old one. */
static bool check_process(struct ld_error *error) {
    return !forked ||
           LD_FAIL(error, LD_UNSUPPORTED,
                   "this process was forked from one that had made a client, and gRPC does not "
                   "survive a fork; fork before the first logitd_connect, or exec in the child");
}

/* Links come and go, and gRPC should not shut down between them. */
static bool attach(struct ld_error *error) {
    pthread_once(&once, watch_forks);
    if (!check_process(error) || !(watches_forks || ld_out_of_memory(error))) {
        return false;
    }
    grpc_init();
    return true;
}

static void detach(void) {
    if (!forked) {
        grpc_shutdown();
    }
}

static bool random_bits(uint64_t *bits, struct ld_error *error) {
    return getentropy(bits, sizeof *bits) == 0 ||
           LD_FAIL(error, LD_UNSUPPORTED, "cannot pick a replica at random: %s", strerror(errno));
}

const struct ld_platform ld_system_platform = {
    .attach = attach,
    .detach = detach,
    .check_process = check_process,
    .now = ld_system_now,
    .sleep = ld_system_sleep,
    .random = random_bits,
    .start_job = ld_job_start,
    .look_up = ld_system_look_up,
    .dial = ld_grpc_dial,
    .map_private = ld_map_private,
    .map_region = ld_map_region,
    .unmap = ld_unmap,
};

logitd_sampler *logitd_connect_any(const char *const *addresses, size_t count,
                                   const logitd_client_options *options, logitd_error *error) {
    return ld_client_new(&ld_system_platform, addresses, count, options, error);
}

logitd_sampler *logitd_connect(const char *address, const logitd_client_options *options,
                               logitd_error *error) {
    return logitd_connect_any(&address, 1, options, error);
}
