/* One stream of the service, inside its client's process: the same requests, scheduler and replies,
 * with calls in place of a socket. One thread uses it at a time, unless a function says otherwise.
 *
 * The client is trusted, and all of its memory is shared: the id of a region is its address. */
#pragma once

#include "base/array.h"
#include "base/error.h"

struct ld_embedded;

/* Encoded StreamResponses, which the caller frees. All zeros is empty. */
typedef LD_ARRAY(ld_buffer) ld_embedded_replies;

/* Adjacent rows of the client's, one for each appended row of a request. */
struct ld_bitmask {
    uint64_t request_id;
    uint32_t *bits;
    size_t words; /* in a row: at least those of any mask */
};

/* With 0 threads, it has one for each processor that it may use. Returns NULL on failure. */
struct ld_embedded *ld_embedded_new(unsigned threads, struct ld_error *error);
/* Cancels all work, and returns once no thread reads a region. Takes NULL too. */
void ld_embedded_free(struct ld_embedded *service);

/* These two load a file, which opens can then name. */
bool ld_embedded_name_vocabulary(struct ld_embedded *service, const char *name, const char *path,
                                 struct ld_error *error);
bool ld_embedded_name_catalog(struct ld_embedded *service, const char *name, const char *path,
                              struct ld_error *error);
/* Fills an empty buffer with an encoded GetInfoResponse. */
bool ld_embedded_describe(const struct ld_embedded *service, ld_buffer *info,
                          struct ld_error *error);

/* Lets the upload with that hash be dropped when room is needed. */
void ld_embedded_unpin(struct ld_embedded *service, struct ld_bytes hash);

/* Takes a copy of an encoded StreamRequest. Its rows are read in place until its last reply. */
bool ld_embedded_send(struct ld_embedded *service, struct ld_bytes message, struct ld_error *error);
/* Works until it has replies to add, it is woken, or the seconds have passed, which may be
 * infinite. After a failure, some reply is lost, and it can only be freed. */
bool ld_embedded_receive(struct ld_embedded *service, double seconds, ld_embedded_replies *replies,
                         struct ld_error *error);

/* Any thread may call these four. */

/* Ends the present or the next ld_embedded_receive. */
void ld_embedded_wake(struct ld_embedded *service);
/* Before the request is sent: has its masks written there, and left out of its replies. A row that
 * fails or finishes writes nothing. */
bool ld_embedded_lend(struct ld_embedded *service, struct ld_bitmask bitmask,
                      struct ld_error *error);
/* Once it returns, nothing writes to that request's bitmask, answered or not. */
void ld_embedded_recall(struct ld_embedded *service, uint64_t request_id);
void ld_embedded_recall_all(struct ld_embedded *service);

void ld_embedded_replies_free(ld_embedded_replies *replies);
