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
struct game_counts {
    size_t outcomes[LOGITD_TOKEN_REJECTED + 1];
    size_t searched_beams;
    size_t finished_beams;
    size_t scored_tokens;
    size_t rows_due_whole; /* that are never sparse */
};

typedef logitd_sampler *connector(const char *const *addresses, size_t count,
                                  const logitd_client_options *options, logitd_error *error);

/* `interrupt` (may be NULL) is called between moves, and while a step is in flight. */
void game_start(connector *connect, const char *const *addresses, size_t count,
                logitd_client_options options, void (*interrupt)(void));
/* Has every way but the first keep its logits on a device, at most steps. */
struct game_device {
    /* The logits have `size` bytes. `place` tells the steps in flight apart. */
    logitd_pending *(*submit)(enum way way, size_t place, logitd_batch batch, size_t size);
    /* Once such a step has been collected. */
    void (*check)(enum way way, size_t place, logitd_results results, size_t count);
};

void game_use_device(const struct game_device *device);
void game_play(uint64_t seed);
logitd_sampler *game_sampler(enum way way);
void game_free(void);
/* The same, but it fails unless every outcome was met. */
struct game_counts game_end(void);
