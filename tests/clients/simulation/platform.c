#include "tests/clients/simulation/platform.h"

#include <sys/mman.h>
#include <unistd.h>

#include "service/batch/operation.h"
#include "tests/clients/simulation/dice.h"
#include "tests/clients/simulation/network.h"
#include "tests/unit.h"

static bool succeed(struct ld_error *error) {
    (void)error;
    return true;
}

static double now(void) {
    return simulation.now;
}

/* Some sleeps end early, as a signal makes them. */
static void sleep_for(double seconds) {
    network_sleep(dice_below(4) == 0 ? seconds / 2 : seconds);
}

static bool random_bits(uint64_t *bits, struct ld_error *error) {
    *bits = (uint64_t)dice_below(UINT32_MAX) << 32;
    return succeed(error);
}

/* The work is done at once, and then the clock is put back. So the client learns of its end no
 * sooner than it would from a thread. */
struct simulated_job {
    struct ld_background_job base;
    double ends_at;
};

static bool join(struct ld_background_job *base, double seconds) {
    double left = ((struct simulated_job *)base)->ends_at - simulation.now;
    network_sleep(left < seconds ? left : seconds);
    if (left <= seconds) {
        free(base);
    }
    return left <= seconds;
}

static struct ld_background_job *start_job(void (*work)(void *context), void *context) {
    struct simulated_job *job = malloc(sizeof *job);
    double start = simulation.now;
    work(context);
    if (job == NULL) {
        return NULL;
    }
    *job = (struct simulated_job){{join}, simulation.now};
    simulation.now = start;
    return &job->base;
}

static void *map(size_t size, int flags, int descriptor, struct ld_error *error) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);
    return memory != MAP_FAILED || ld_out_of_memory(error) ? memory : NULL;
}

static void *map_private(size_t size, struct ld_error *error) {
    return map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1, error);
}

/* A move's, and that of a call. */
static struct simulated_claim {
    char socket[2]; /* its first character names the replica; empty where the claim has ended */
    uint8_t ticket[LD_TICKET_SIZE];
} claims[2];

static int claim_region(const char *socket, struct ld_bytes ticket, struct ld_error *error) {
    (void)error;
    int claim = claims[0].socket[0] != '\0';
    assert_int_equal(claims[claim].socket[0], '\0');
    claims[claim].socket[0] = socket[0];
    memcpy(claims[claim].ticket, ticket.data, LD_TICKET_SIZE);
    return claim;
}

static bool await_claim(int claim, double seconds) {
    return network_await_host(claims[claim].socket, seconds);
}

static void end_claim(int claim) {
    claims[claim].socket[0] = '\0';
}

static void *map_region(int claim, size_t size, struct ld_error *error) {
    int descriptor = network_redeem(claims[claim].socket, claims[claim].ticket);
    if (descriptor < 0) {
        ld_error_set(error, LD_UNSUPPORTED, "cannot fetch a region");
        return NULL;
    }
    void *memory = map(size, MAP_SHARED, descriptor, error);
    close(descriptor);
    return memory;
}

static void unmap(void *memory, size_t size) {
    munmap(memory, size);
}

static const struct ld_platform platform = {.start = succeed,
                                            .check_process = succeed,
                                            .now = now,
                                            .sleep = sleep_for,
                                            .random = random_bits,
                                            .start_job = start_job,
                                            .dial = network_dial,
                                            .claim_region = claim_region,
                                            .await_claim = await_claim,
                                            .end_claim = end_claim,
                                            .map_private = map_private,
                                            .map_region = map_region,
                                            .unmap = unmap};

logitd_sampler *simulated_connect(const char *const *addresses, size_t count,
                                  const logitd_client_options *options, logitd_error *error) {
    return ld_client_new(&platform, addresses, count, options, error);
}
