#include "service/batch/fair_queue.h"

enum {
    /* Enough for a usual step's rows, which are then answered together. */
    QUANTUM = 1000 * 1000,
    /* Masks that take this long keep processors busy, since a step has dozens. */
    COSTLY_MASK = 500 * 1000,
    /* Streams whose operations take this long get only half of the spare threads between them. */
    SLOW = 20 * 1000 * 1000,
    FADE_DIVISOR = 8,
};

struct ld_thread_counts ld_thread_counts_for(enum ld_lane lane, unsigned processors) {
    unsigned lapped = processors < 2 ? 1 : processors * 3 / 4;
    if (lane == LD_LANE_SAMPLE) {
        /* A row is short, but it can wait for a constraint that is busy with a long mask. */
        return (struct ld_thread_counts){
            .usual = processors, .costly = processors, .lapped = lapped, .spare = 1};
    }
    /* With two threads at least, one long operation does not hold up its stream's others. */
    unsigned half = processors < 2 ? 1 : processors / 2;
    return (struct ld_thread_counts){.usual = half < 2 ? 2 : half,
                                     .costly = half,
                                     .lapped = lapped,
                                     .spare = 4,
                                     .costly_time = lane == LD_LANE_MASK ? COSTLY_MASK : SLOW};
}

void ld_flow_init(struct ld_flow *flow) {
    *flow = (struct ld_flow){.credit = QUANTUM};
    STAILQ_INIT(&flow->waiting);
}

void ld_fair_queue_init(struct ld_fair_queue *queue, struct ld_thread_counts threads) {
    *queue = (struct ld_fair_queue){.threads = threads};
    TAILQ_INIT(&queue->ring);
}

static void add_quantum(struct ld_flow *flow) {
    flow->credit = flow->credit < 0 ? flow->credit + QUANTUM : QUANTUM;
}

void ld_fair_queue_add(struct ld_fair_queue *queue, struct ld_operation *operation) {
    struct ld_flow *flow = operation->flow;
    if (STAILQ_EMPTY(&flow->waiting)) {
        add_quantum(flow);
        TAILQ_INSERT_TAIL(&queue->ring, flow, link);
    }
    STAILQ_INSERT_TAIL(&flow->waiting, operation, link);
}

static bool may_start(const struct ld_fair_queue *queue, const struct ld_flow *flow) {
    struct ld_thread_counts threads = queue->threads;
    if (flow->running > 0) {
        const struct ld_operation *next = STAILQ_FIRST(&flow->waiting);
        bool costly = flow->longest >= threads.costly_time && next->contended;
        return queue->running < (costly ? threads.costly : threads.usual) &&
               (!next->lapped || flow->running < threads.lapped);
    }
    return queue->running <
           threads.usual + (flow->longest >= SLOW ? threads.spare / 2 : threads.spare);
}

bool ld_fair_queue_is_ready(const struct ld_fair_queue *queue) {
    if (queue->running == queue->threads.usual + queue->threads.spare) {
        return false;
    }
    const struct ld_flow *flow;
    TAILQ_FOREACH(flow, &queue->ring, link) {
        if (may_start(queue, flow)) {
            return true;
        }
    }
    return false;
}

/* Some flow must be able to start. One that cannot keeps its place, and earns nothing meanwhile. */
static struct ld_flow *next_flow(struct ld_fair_queue *queue) {
    for (struct ld_flow *flow = TAILQ_FIRST(&queue->ring);;) {
        struct ld_flow *next = TAILQ_NEXT(flow, link);
        if (may_start(queue, flow)) {
            if (flow->credit > 0) {
                return flow;
            }
            add_quantum(flow);
            TAILQ_REMOVE(&queue->ring, flow, link);
            TAILQ_INSERT_TAIL(&queue->ring, flow, link);
        }
        flow = next == NULL ? TAILQ_FIRST(&queue->ring) : next;
    }
}

struct ld_operation *ld_fair_queue_take(struct ld_fair_queue *queue) {
    if (!ld_fair_queue_is_ready(queue)) {
        return NULL;
    }
    struct ld_flow *flow = next_flow(queue);
    struct ld_operation *operation = ld_operations_take(&flow->waiting);
    if (STAILQ_EMPTY(&flow->waiting)) {
        TAILQ_REMOVE(&queue->ring, flow, link);
    }
    flow->running++;
    queue->running++;
    return operation;
}

void ld_fair_queue_finish(struct ld_fair_queue *queue, const struct ld_operation *operation) {
    struct ld_flow *flow = operation->flow;
    uint64_t time = operation->cost.ended - operation->cost.started;
    uint64_t faded = flow->longest - flow->longest / FADE_DIVISOR;
    flow->longest = time > faded ? time : faded;
    flow->credit -= (int64_t)time;
    flow->running--;
    queue->running--;
}
