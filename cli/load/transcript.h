/* What the service answered for each sequence, kept to be replayed through the library. That
 * happens after the run, so that checking takes no time from what is measured. */
#pragma once

#include "base/array.h"
#include "cli/load/plan.h"
#include "cli/load/totals.h"

struct ld_transcript_entry {
    uint32_t row; /* of the plan's */
    float logprob;
    uint64_t digest; /* of the rest of the answer */
};

struct ld_transcript {
    uint64_t seed;
    LD_ARRAY(logitd_token) tokens;
    LD_ARRAY(struct ld_transcript_entry) entries; /* one for each token */
};

/* Each of these two returns false when memory runs out. */
bool ld_transcript_add(struct ld_transcript *transcript, uint32_t row, const logitd_result *result);

/* An even sample of finished transcripts: all of them, until they hold more than `limit` tokens. */
struct ld_archive {
    size_t limit;
    size_t token_count;
    unsigned halvings;
    LD_ARRAY(struct ld_transcript) transcripts;
};

/* Takes the transcript's memory, and leaves it empty. */
bool ld_archive_add(struct ld_archive *archive, struct ld_transcript *transcript);

void ld_archive_check(const struct ld_archive *archive, const struct ld_workload *plan,
                      struct ld_totals *totals);
void ld_archive_free(struct ld_archive *archive);
