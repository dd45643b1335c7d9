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

/* gRPC is never shut down: that can wait ten seconds for its poller, and under signals for ever.
 * Its threads take none of the program's signals. */
static void set_up(void) {
    watches_forks = pthread_atfork(ld_mappings_lock, ld_mappings_unlock, enter_child) == 0;
    sigset_t before = ld_signals_block();
    grpc_init();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* A child has its parent's sockets, and gRPC's locks without gRPC's threads. So a new client there
 * is no safer than an old one. */
static bool check_process(struct ld_error *error) {
    return !forked ||
           LD_FAIL(error, LD_UNSUPPORTED,
                   "this process was forked from one that had made a client, and gRPC does not "
                   "survive a fork; fork before the first logitd_connect, or exec in the child");
}

static bool start(struct ld_error *error) {
    pthread_once(&once, set_up);
    return check_process(error) && (watches_forks || ld_out_of_memory(error));
}

static bool random_bits(uint64_t *bits, struct ld_error *error) {
    return getentropy(bits, sizeof *bits) == 0 ||
           LD_FAIL(error, LD_UNSUPPORTED, "cannot pick a replica at random: %s", strerror(errno));
}

const struct ld_platform ld_system_platform = {
    .start = start,
    .check_process = check_process,
    .now = ld_system_now,
    .sleep = ld_system_sleep,
    .random = random_bits,
    .start_job = ld_job_start,
    .look_up = ld_system_look_up,
    .dial = ld_grpc_dial,
    .claim_region = ld_claim_region,
    .await_claim = ld_await_claim,
    .end_claim = ld_end_claim,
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
