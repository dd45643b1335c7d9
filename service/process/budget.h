/* How --memory is shared out, and what happens when a share is full. What is left is for the
 * program, its stacks and fragmentation.
 *
 * - 50% is the heap, which is all that logitd allocates. The call that needs more ends with
 *   RESOURCE_EXHAUSTED.
 * - At 46% on the heap, rows and masks are refused as EXHAUSTED.
 * - At 40%, so are opens, forks, uploads, catalog files and appends of over 256 tokens.
 * - 12.5%, up to 256 MiB, is for one constraint with its states, on the heap. Past it the open is
 *   refused, or its sequences move to a new copy.
 * - 8%, up to 256 MiB, is for cached constraints and masks; 8% for uploaded vocabularies; and 8%
 *   for uploaded catalogs. These are on the heap too, and the entry idle longest is dropped.
 * - 25% is for gRPC's buffers, which also borrow what the heap and shared memory leave unused. Past
 *   it, streams that send messages of 256 KiB or more take turns to be read.
 * - 10%, of those, is for unanswered requests and unread replies. Past it, each stream gets one
 *   request at a time.
 * - 15% is for shared memory. Past it, a region is refused.
 *
 * Streams' sequences share the 40%, less the vocabularies and catalogs that were loaded at the
 * start. A stream is charged for its histories, options and constraints, and for the states that
 * its matchers need. It can grow to half of that room, and a rebuild may take as much. Opens and
 * long appends get half of what other streams leave, so a newcomer finds room, and new sequences
 * stop an eighth short of that. As the heap nears 46%, the streams that hold most are the first
 * that cannot grow. */
#pragma once

#include <stddef.h>

#define LD_LEAST_BUDGET ((size_t)256 << 20)

struct ld_budget {
    size_t total;
    size_t messages;      /* gRPC's buffers */
    size_t queued;        /* of those: requests and replies past which streams take turns */
    size_t shared_memory; /* at most */
    size_t heap;
    /* Ceilings on the heap. Each kind of work leaves room for the more urgent kinds. */
    size_t large_requests;
    size_t steps;
    size_t new_work;
    /* Parts of the heap. */
    size_t cache;
    size_t uploads;
};

static inline struct ld_budget ld_budget_of(size_t total) {
    size_t percent = total / 100;
    return (struct ld_budget){.total = total,
                              .messages = 25 * percent,
                              .queued = 10 * percent,
                              .shared_memory = 15 * percent,
                              .heap = 50 * percent,
                              .large_requests = 48 * percent,
                              .steps = 46 * percent,
                              .new_work = 40 * percent,
                              .cache = 8 * percent,
                              .uploads = 8 * percent};
}
