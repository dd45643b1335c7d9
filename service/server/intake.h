/* Holds what gRPC takes in to the memory that there is, so that it has no cause to reset a stream.
 * Before the loop sleeps, this lets calls through the read gate, and lends gRPC's quota whatever
 * the heap and shared memory leave unused. The loan covers large messages that nobody expected. */
#pragma once

#include <grpc/grpc.h>
#include <uv.h>

#include "service/server/read_gate.h"

struct ld_server;

struct ld_intake {
    struct ld_read_gate gate;
    grpc_resource_quota *quota;
    size_t quota_size;
    uv_prepare_t before_sleep;
    uv_timer_t deadline; /* only wakes the loop */
};

/* Its handles are left for the loop's owner to close. */
void ld_intake_start(struct ld_server *server);
void ld_intake_stop(struct ld_intake *intake);
