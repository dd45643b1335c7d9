/* One connection to a replica, with one call at a time, driven by the thread that waits on it. */
#pragma once

#include <logitd/client.h>

#include "base/error.h"

#define LD_UNAVAILABLE ((enum ld_code)LOGITD_UNAVAILABLE)
#define LD_TIMEOUT ((enum ld_code)LOGITD_TIMEOUT)
#define LD_UNAUTHENTICATED ((enum ld_code)LOGITD_UNAUTHENTICATED)

enum ld_link_event {
    LD_LINK_SILENT, /* nothing happened in the time given */
    LD_LINK_PROGRESS,
    LD_LINK_MESSAGE,
    LD_LINK_ENDED,
};

/* The bytes of a message, in parts. The link copies the first `copied` parts. It may read the rest
 * until they are answered, or it is freed. */
struct ld_outgoing {
    const struct ld_bytes *parts;
    size_t count;
    size_t copied;
    bool last; /* it half-closes the call */
};

/* The first member of a platform's own struct. */
struct ld_link {
    /* `method` is a literal. Any call before must have ended with OK. */
    void (*call)(struct ld_link *link, const char *method);

    /* One message is written at a time. */
    bool (*is_writing)(const struct ld_link *link);
    void (*write)(struct ld_link *link, struct ld_outgoing message);

    /* A message's bytes last until the next wait. At the end, `status` is LD_OK or the cause. */
    enum ld_link_event (*wait)(struct ld_link *link, double seconds, struct ld_bytes *message,
                               struct ld_error *status);

    /* Does not wait for a service that has hung. */
    void (*free)(struct ld_link *link);
};
