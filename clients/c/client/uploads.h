/* Gets what an Open refers to into the service, one thing at a time and without waiting. A
 * vocabulary is uploaded only if the service does not know its hash. */
#pragma once

#include "clients/c/client/client.h"

enum ld_upload_progress {
    LD_PROGRESS_DONE,
    LD_PROGRESS_WAITING, /* call again once the client's `upload` is not busy */
    LD_PROGRESS_FAILED,
};

/* Takes the next step towards the stream's having the sequence's vocabulary and catalog. A failure
 * is repeated for others that need the same, until the `error` of the client's `upload` is cleared.
 */
enum ld_upload_progress ld_stream_provide(struct ld_client *client, const logitd_sequence *sequence,
                                          struct ld_error *error);

/* Asks for a named vocabulary. Once the client's `upload` is not busy, it has the outcome. */
bool ld_stream_ask_by_name(struct ld_client *client, const char *name, struct ld_error *error);
