/* Keeps the large messages that are on their way, or unanswered, within a number of bytes.
 *
 * Once a read has been started, gRPC takes in the whole message, whatever its size and however full
 * its quota is; past the quota it resets streams, the oldest connections first. A message's size is
 * not known until it has arrived, so a call that has sent large ones is expected to send another.
 * It reserves that much before it reads, or waits its turn while HTTP/2 holds its sender back.
 * Calls that send small messages never wait.
 *
 * A call may have nothing more to send. So while others wait and nothing arrives, reservations
 * lapse, the oldest first. There is no clock here: the owner passes the time, in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

/* All zeros, but for `context`, is that of a new call. */
struct ld_reservation {
    void *context;
    size_t size; /* that its next message is expected to have */
    enum {
        LD_UNRESERVED,
        LD_WAITING,
        LD_RESERVED,
    } state;
    TAILQ_ENTRY(ld_reservation) link;
};

TAILQ_HEAD(ld_reservations, ld_reservation);

struct ld_read_gate {
    size_t limit;
    const size_t *queued; /* bytes that have arrived, which count against the limit too */
    size_t reserved;
    struct ld_reservations waiting, granted;
    uint64_t last_progress;
};

void ld_read_gate_init(struct ld_read_gate *gate, size_t limit, const size_t *queued);

/* Whether the call may start to read. If not, ld_read_gate_next gives it when it may. */
bool ld_read_gate_enter(struct ld_read_gate *gate, struct ld_reservation *reservation,
                        uint64_t now);
/* A message of `size` bytes has arrived, or the call has ended. */
void ld_read_gate_leave(struct ld_read_gate *gate, struct ld_reservation *reservation, size_t size,
                        uint64_t now);

/* One that was waiting and may now enter, or NULL. */
struct ld_reservation *ld_read_gate_next(struct ld_read_gate *gate, uint64_t now);
/* When to ask again if nothing else happens, or UINT64_MAX. */
uint64_t ld_read_gate_deadline(const struct ld_read_gate *gate);
