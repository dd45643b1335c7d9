#include "service/server/read_gate.h"

enum {
    LARGE_MESSAGE = 256 << 10,
    /* A sender is taken to be idle if its message has not come at 200 MB/s. */
    NANOSECONDS_PER_BYTE = 5,
};

void ld_read_gate_init(struct ld_read_gate *gate, size_t limit, const size_t *queued) {
    *gate = (struct ld_read_gate){.limit = limit, .queued = queued};
    TAILQ_INIT(&gate->waiting);
    TAILQ_INIT(&gate->granted);
}

static bool has_room(const struct ld_read_gate *gate, const struct ld_reservation *reservation) {
    return *gate->queued + gate->reserved + reservation->size <= gate->limit;
}

static void grant(struct ld_read_gate *gate, struct ld_reservation *reservation) {
    reservation->state = LD_RESERVED;
    gate->reserved += reservation->size;
    TAILQ_INSERT_TAIL(&gate->granted, reservation, link);
}

static void withdraw(struct ld_read_gate *gate, struct ld_reservation *reservation) {
    if (reservation->state == LD_WAITING) {
        TAILQ_REMOVE(&gate->waiting, reservation, link);
    } else if (reservation->state == LD_RESERVED) {
        TAILQ_REMOVE(&gate->granted, reservation, link);
        gate->reserved -= reservation->size;
    }
    reservation->state = LD_UNRESERVED;
}

bool ld_read_gate_enter(struct ld_read_gate *gate, struct ld_reservation *reservation,
                        uint64_t now) {
    if (reservation->state != LD_UNRESERVED || reservation->size < LARGE_MESSAGE) {
        return reservation->state != LD_WAITING;
    }
    if (TAILQ_EMPTY(&gate->waiting)) {
        if (has_room(gate, reservation)) {
            grant(gate, reservation);
            return true;
        }
        gate->last_progress = now;
    }
    reservation->state = LD_WAITING;
    TAILQ_INSERT_TAIL(&gate->waiting, reservation, link);
    return false;
}

void ld_read_gate_leave(struct ld_read_gate *gate, struct ld_reservation *reservation, size_t size,
                        uint64_t now) {
    withdraw(gate, reservation);
    /* Small requests, such as opens, come between a worker's steps. */
    reservation->size = size > reservation->size / 2 ? size : reservation->size / 2;
    if (size >= LARGE_MESSAGE) {
        gate->last_progress = now;
    }
}

uint64_t ld_read_gate_deadline(const struct ld_read_gate *gate) {
    const struct ld_reservation *first = TAILQ_FIRST(&gate->waiting);
    return first == NULL ? UINT64_MAX : gate->last_progress + first->size * NANOSECONDS_PER_BYTE;
}

struct ld_reservation *ld_read_gate_next(struct ld_read_gate *gate, uint64_t now) {
    struct ld_reservation *first = TAILQ_FIRST(&gate->waiting);
    if (first == NULL) {
        return NULL;
    }
    if (!has_room(gate, first)) {
        if (now < ld_read_gate_deadline(gate)) {
            return NULL;
        }
        if (!TAILQ_EMPTY(&gate->granted)) {
            withdraw(gate, TAILQ_FIRST(&gate->granted));
        }
    }
    gate->last_progress = now;
    withdraw(gate, first);
    grant(gate, first);
    return first;
}
