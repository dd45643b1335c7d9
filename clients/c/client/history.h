/* All that it takes to rebuild a sequence on any replica. */
#pragma once

#include "library/backend.h"
#include "logitd/v1/sampler.pb-c.h"
#include "sequence/checkpoints.h"

/* All zeros is an empty one. */
struct ld_client_history {
    struct ld_packed_open *first_open; /* the first Open, packed; forks share it */
    LD_ARRAY(int32_t) output;
    ld_checkpoints checkpoints;
};

/* These two are false when memory runs out. */
bool ld_client_history_start(struct ld_client_history *history, const Logitd__V1__Open *open);
bool ld_client_history_copy(struct ld_client_history *copy,
                            const struct ld_client_history *history);
void ld_client_history_free(struct ld_client_history *history);

/* Keeps a named catalog at the version that the service opened. Takes NULL too. */
void ld_client_history_pin(struct ld_client_history *history,
                           const Logitd__V1__CatalogInfo *catalog);
/* The hash of the catalog that the service opened, or NULL. */
const uint8_t *ld_client_history_catalog(const struct ld_client_history *history);

/* Takes in an edit that the service has carried out, or a draw as an append of one token. If it
 * fails, nothing has changed. */
bool ld_client_history_edit(struct ld_client_history *history, struct ld_edit edit,
                            struct ld_error *error);

/* The Open that gives the sequence as it is now. It borrows from the history and the arena. */
Logitd__V1__Open *ld_client_history_open(const struct ld_client_history *history,
                                         const logitd_sequence *sequence, struct ld_arena *arena);
