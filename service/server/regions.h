/* Shared memory. The service makes each region, seals its size and maps it read-only, so nothing
 * that a client does to it can do worse than change that client's own logits. All on the loop. */
#pragma once

#include "service/batch/request.h"

#define LD_MAX_STREAM_REGIONS 64
#define LD_MAX_REGIONS 4096

struct ld_region;

/* What the regions of all streams share. */
struct ld_region_pool {
    size_t quota;
    const char *socket; /* where tickets are redeemed; NULL when shared memory is not offered */
    size_t size;        /* of all regions */
    size_t count;
    LIST_HEAD(, ld_region) unfetched;
};

/* One stream's. All zeros is empty. */
struct ld_regions {
    LIST_HEAD(, ld_region) held;
    size_t count;
    uint64_t last_id;
};

/* Carries out the request's commands on regions, and then points its rows into their region, or
 * refuses its step. The request keeps that region mapped. */
void ld_regions_serve(struct ld_regions *regions, struct ld_region_pool *pool,
                      struct ld_request *request);
void ld_regions_release(struct ld_regions *regions);

/* Takes LD_TICKET_SIZE bytes. Returns the region's descriptor, for the caller to close, or -1. */
int ld_region_pool_redeem(struct ld_region_pool *pool, const uint8_t *ticket);
