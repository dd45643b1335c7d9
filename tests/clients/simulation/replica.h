/* A replica without threads or sockets: the service's own wire code, regions and scheduler, whose
 * operations take simulated time and end in any order. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "service/batch/scheduler.h"
#include "service/server/regions.h"

struct simulated_replica;

/* The service's end of a stream. */
struct served_stream {
    struct simulated_replica *replica;
    struct ld_session *session; /* NULL unless it is open */
    struct ld_regions regions;
    void (*send)(struct served_stream *stream, const ProtobufCMessage *reply);
};

struct timed_operation {
    struct ld_operation *operation;
    double ends_at;
};

struct simulated_replica {
    struct ld_registry registry;
    struct ld_scheduler scheduler;
    struct ld_region_pool pool;
    LD_ARRAY(struct timed_operation) running;
    /* Until then it refuses half of all that takes memory, or takes seconds to compile. */
    double full_until;
    double slow_until;
    bool refuses_commands; /* when it is full, as well as rows */
};

/* For all replicas. A warm cache changes no answer, and keeps the simulation quick. */
void replicas_set_up(void);
void replicas_tear_down(void);

void replica_start(struct simulated_replica *replica, bool refuses_commands);
/* Its streams must have been closed. It loses all that it held. */
void replica_stop(struct simulated_replica *replica);
/* Does all that is due, and returns when it next has something to do. */
double replica_work(struct simulated_replica *replica);

void served_stream_open(struct served_stream *stream, struct simulated_replica *replica);
/* Takes over the message, which is from malloc. */
void served_stream_receive(struct served_stream *stream, uint8_t *message, size_t size);
/* Takes one that is not open too. */
void served_stream_close(struct served_stream *stream);
