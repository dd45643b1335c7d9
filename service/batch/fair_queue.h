/* Shares one pool's threads between streams, by the time that their operations take. It has no
 * lock, thread or clock: the pool calls it under its own lock, and says what each operation took.
 *
 * The order is deficit round robin, with the charge made afterwards because no cost is known
 * before. Streams with work waiting form a ring. The first is served until its credit is spent, and
 * then gets another quantum and goes to the back. After a mask of 50 ms, a stream thus sits out 50
 * rounds, in which a neighbour can have a thousand masks of 50 us.
 *
 * An operation cannot be interrupted, so no order helps while long ones hold every thread. A pool
 * therefore has spare threads, which serve only streams that have nothing running. Then the kernel
 * slices the time between the long operation and the short one.
 *
 * A free thread is no use without a free processor, though: a small step wakes half a dozen threads
 * in turn, and each would wait out a busy one's slice. So a stream that a quicker one has lapped
 * leaves it some processors, however short its own operations are.
 *
 * Beside other streams, costly masks or slow compiles thus get half of the processors, and any
 * stream leaves a quarter to one that takes whole steps during one of its own.
 * tests/service/fairness_test.c checks this on a simulated clock. */
#pragma once

#include "service/batch/operation.h"

/* One stream's place in one queue. */
struct ld_flow {
    struct ld_operations waiting;
    unsigned running;
    int64_t credit;   /* times are in nanoseconds */
    uint64_t longest; /* of its recent operations; it fades with each shorter one */
    TAILQ_ENTRY(ld_flow) link;
};

/* A stream that has an operation running gets another only while fewer than `usual` run in all. It
 * is `costly` instead if they take `costly_time` or more, and other streams want the processors. */
struct ld_thread_counts {
    unsigned usual;
    unsigned costly;
    unsigned lapped; /* the most for one stream that a quicker one has lapped */
    unsigned spare;
    uint64_t costly_time;
};

struct ld_fair_queue {
    struct ld_thread_counts threads;
    unsigned running;
    TAILQ_HEAD(, ld_flow) ring;
};

/* The threads of a lane's pool, in a service that has this many processors. */
struct ld_thread_counts ld_thread_counts_for(enum ld_lane lane, unsigned processors);

void ld_flow_init(struct ld_flow *flow);
void ld_fair_queue_init(struct ld_fair_queue *queue, struct ld_thread_counts threads);

/* Queues an operation in its flow. */
void ld_fair_queue_add(struct ld_fair_queue *queue, struct ld_operation *operation);
/* Whether ld_fair_queue_take would give an operation. */
bool ld_fair_queue_is_ready(const struct ld_fair_queue *queue);
/* The next to run, or NULL if none may start yet. */
struct ld_operation *ld_fair_queue_take(struct ld_fair_queue *queue);
/* Charges one that has run, by its `cost`. */
void ld_fair_queue_finish(struct ld_fair_queue *queue, const struct ld_operation *operation);
