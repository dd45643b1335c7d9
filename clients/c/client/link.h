/* One gRPC connection with one call at a time, driven by the thread that waits on it. */
#pragma once

#include <grpc/grpc.h>

#include "clients/c/client/credentials.h"

#define LD_UNAVAILABLE ((enum ld_code)LOGITD_UNAVAILABLE)
#define LD_TIMEOUT ((enum ld_code)LOGITD_TIMEOUT)
#define LD_UNAUTHENTICATED ((enum ld_code)LOGITD_UNAUTHENTICATED)

struct ld_link;

enum ld_link_event {
    LD_LINK_SILENT, /* nothing happened in the time given */
    LD_LINK_PROGRESS,
    LD_LINK_MESSAGE,
    LD_LINK_ENDED,
};

/* Returns NULL when memory runs out. */
struct ld_link *ld_link_new(const char *target, const struct ld_credentials *credentials);
/* Takes NULL too, and does not wait for a service that has hung. */
void ld_link_free(struct ld_link *link);

/* `method` is a literal. Any call before must have ended with OK. */
void ld_link_call(struct ld_link *link, const char *method);

/* One message is written at a time. */
bool ld_link_is_writing(const struct ld_link *link);
/* A slice for bytes that the caller may free once they are answered, or the link is freed. */
grpc_slice ld_link_lend(const struct ld_link *link, struct ld_bytes bytes);
/* Takes over the slices. The last message half-closes the call. */
void ld_link_write(struct ld_link *link, grpc_slice *slices, size_t count, bool last);

/* A message's bytes last until the next wait. At the end, `status` is set, to LD_OK or the cause.
 */
enum ld_link_event ld_link_wait(struct ld_link *link, double seconds, struct ld_bytes *message,
                                struct ld_error *status);

/* Seconds on the clock that waits use. */
double ld_link_now(void);
