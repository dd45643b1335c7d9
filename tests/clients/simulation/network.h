/* Replicas and the links to them, on a simulated clock, with faults that a seed decides. */
#pragma once

#include "clients/c/client/platform.h"

enum fault {
    CUT,   /* a replica's streams end, and it lives on */
    KILL,  /* it is gone for a while, and comes back empty */
    STALL, /* it does nothing for a while */
    DRAIN, /* it answers what it has read, and then is gone */
    FULL,
    SLOW,
    FAULT_KINDS
};

struct network_settings {
    uint64_t seed;
    size_t replicas;       /* up to 3 */
    double longest_fault;  /* in seconds */
    uint32_t calm;         /* about how many messages pass between faults; 0 for no faults */
    bool refuses_commands; /* a full replica does, as well as rows */
};

extern const char *const network_addresses[];
/* Since the program started. */
extern size_t network_faults[FAULT_KINDS];

void network_start(struct network_settings given);
void network_set_calm(uint32_t calm);
/* No new fault comes, and the present ones are waited out. */
void network_calm_down(void);
/* Every client must have been freed. */
void network_stop(void);

/* Lets time pass, and the replicas work. */
void network_sleep(double seconds);

/* These three are for the simulated platform. */
struct ld_link *network_dial(const struct ld_replica *replica, const logitd_client_options *options,
                             struct ld_error *error);
/* Whether the replica behind a socket for regions is running, or is again within `seconds`. */
bool network_await_host(const char *socket, double seconds);
/* Returns a descriptor, or -1. */
int network_redeem(const char *socket, const uint8_t *ticket);
