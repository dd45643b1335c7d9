/* The sample that gave a sequence's last token, kept for a row that is sent again. */
#pragma once

#include "base/array.h"
#include "sampling/cpu/sampler.h"

struct ld_last_draw {
    bool present;
    struct ld_sample sample; /* its lists are those below */
    LD_ARRAY(struct ld_logprob) top;
    LD_ARRAY(float) token_logprobs;
    LD_ARRAY(uint32_t) kept;
};

/* Returns false when memory runs out, and then holds no sample. */
bool ld_last_draw_keep(struct ld_last_draw *last, const struct ld_sample *sample,
                       const struct ld_parameters *parameters);
void ld_last_draw_free(struct ld_last_draw *last);
