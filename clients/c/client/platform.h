/* All that the client needs of the world. No other file in this folder reads a clock, sleeps,
 * starts a thread or touches a socket, so a simulation can stand in for clients/c/platform. */
#pragma once

#include "base/array.h"
#include "clients/c/client/link.h"

#define LD_MAX_ADDRESS_SIZE 300

struct ld_replica {
    char target[LD_MAX_ADDRESS_SIZE]; /* unix:PATH, ipv4:HOST:PORT or ipv6:[HOST]:PORT */
    const char *name;                 /* the address that it was found by */
    uint64_t rank;
    double failed_at; /* 0 if it has not lately */
};

typedef LD_ARRAY(struct ld_replica) ld_replicas;

/* Work in the background. The first member of a platform's own struct. */
struct ld_background_job {
    /* Waits for up to `seconds`. If the work has ended, frees the job and is true. */
    bool (*join)(struct ld_background_job *job, double seconds);
};

struct ld_platform {
    /* For each new client. */
    bool (*start)(struct ld_error *error);
    /* False in a child that was forked after a `start`. Its links and jobs are its parent's. */
    bool (*check_process)(struct ld_error *error);

    double (*now)(void);           /* in seconds, and above 0 */
    void (*sleep)(double seconds); /* may end early */
    bool (*random)(uint64_t *bits, struct ld_error *error);

    /* Returns NULL if it could only do the work at once. */
    struct ld_background_job *(*start_job)(void (*work)(void *context), void *context);

    /* Adds a replica, with its target alone, for each address of the host. It may block. */
    bool (*look_up)(const char *host, const char *port, ld_replicas *found, struct ld_error *error);
    /* Does not wait for the replica. Returns NULL on failure. */
    struct ld_link *(*dial)(const struct ld_replica *replica, const logitd_client_options *options,
                            struct ld_error *error);

    /* Hands in a region's ticket at a unix socket, without waiting. Returns a claim, or -1. */
    int (*claim_region)(const char *socket, struct ld_bytes ticket, struct ld_error *error);
    /* Waits for up to `seconds`, and is true once the claim has an answer. */
    bool (*await_claim)(int claim, double seconds);
    void (*end_claim)(int claim);

    /* These two return page-aligned memory, or NULL. The second is for a claim with an answer. */
    void *(*map_private)(size_t size, struct ld_error *error);
    void *(*map_region)(int claim, size_t size, struct ld_error *error);
    void (*unmap)(void *memory, size_t size);
};

/* logitd_connect_any, on any platform. */
logitd_sampler *ld_client_new(const struct ld_platform *platform, const char *const *addresses,
                              size_t count, const logitd_client_options *options,
                              logitd_error *error);
