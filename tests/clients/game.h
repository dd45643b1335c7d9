/* Plays random calls in this process, inline, over shared memory and with sparse rows, all in step,
 * and expects the same answers from each. */
#pragma once

#include <logitd/client.h>

enum way {
    IN_PROCESS,
    INLINE,
    SHARED_IN_PLACE,
    SHARED_BY_COPY,
    TOP_1,
    TOP_8,
    TOP_48,
    WAYS
};

/* What the games have met, to show that agreement meant something. */
struct tally {
    size_t outcomes[LOGITD_TOKEN_REJECTED + 1];
    size_t searched_beams;
    size_t finished_beams;
    size_t scored_tokens;
    size_t rows_due_whole; /* that are never sparse */
};

/* `interrupt` (may be NULL) is called between moves, and while a step is in flight. */
void game_start(const char *const *addresses, size_t count, logitd_client_options options,
                void (*interrupt)(void));
void game_play(uint64_t seed);
logitd_sampler *game_sampler(enum way way);
/* Fails unless every outcome was met. */
struct tally game_end(void);
