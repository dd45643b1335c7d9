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

/* Takes a copy of an encoded StreamRequest. Its rows are read in place until its last reply. */
bool ld_embedded_send(struct ld_embedded *service, struct ld_bytes message, struct ld_error *error);
/* Works until it has replies to add, it is woken, or the seconds have passed, which may be
 * infinite. After a failure, some reply is lost, and it can only be freed. */
bool ld_embedded_receive(struct ld_embedded *service, double seconds, ld_embedded_replies *replies,
                         struct ld_error *error);
/* Ends the present or the next ld_embedded_receive. Any thread may call this. */
void ld_embedded_wake(struct ld_embedded *service);

void ld_embedded_replies_free(ld_embedded_replies *replies);
