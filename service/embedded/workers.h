/* Threads that run operations for one owner, which works beside them while it waits.
 *
 * A row takes microseconds, so a batch is often done before a sleeping thread has woken. The owner
 * therefore starts on it at once, and each thread that finds work left wakes others: a small batch
 * disturbs few threads, and a large one soon has them all. Threads are started as they are needed.
 */
#pragma once

#include <time.h>

#include "service/batch/scheduler.h"

struct ld_workers;

/* Up to `threads` run rows at once, the owner included. Returns NULL on failure. */
struct ld_workers *ld_workers_new(unsigned threads, struct ld_compiler *compiler,
                                  struct ld_error *error);
/* Every operation must have come back. Takes NULL too. */
void ld_workers_free(struct ld_workers *workers);

/* Takes all of the batch. None of it need start before one of the next two calls. */
void ld_workers_add(struct ld_workers *workers, struct ld_batch *batch);
/* Has the threads start on it, for an owner that is busy elsewhere. */
void ld_workers_hand_over(struct ld_workers *workers);
/* Runs operations, or waits, until some have run, and adds those to `done`. Returns false once it
 * has been woken, or at the deadline, which is on CLOCK_MONOTONIC and may be NULL. */
bool ld_workers_work(struct ld_workers *workers, const struct timespec *deadline,
                     struct ld_operations *done);
/* Ends the present or the next ld_workers_work. Any thread may call this. */
void ld_workers_wake(struct ld_workers *workers);
