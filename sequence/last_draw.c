#include "sequence/last_draw.h"

#include <stdlib.h>

bool ld_last_draw_keep(struct ld_last_draw *last, const struct ld_sample *sample,
                       const struct ld_parameters *parameters) {
    last->top.count = last->token_logprobs.count = last->kept.count = 0;
    last->present = LD_ARRAY_APPEND(&last->top, sample->top, sample->top_count) &&
                    LD_ARRAY_APPEND(&last->token_logprobs, sample->token_logprobs,
                                    parameters->logprob_token_count) &&
                    LD_ARRAY_APPEND(&last->kept, sample->kept, sample->kept_count);
    last->sample = *sample;
    last->sample.top = last->top.items;
    last->sample.token_logprobs = last->token_logprobs.items;
    last->sample.kept = last->kept.items;
    return last->present;
}

void ld_last_draw_free(struct ld_last_draw *last) {
    free(last->top.items);
    free(last->token_logprobs.items);
    free(last->kept.items);
}
