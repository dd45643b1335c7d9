#include "sampling/cpu/logprobs.h"

#include <math.h>

#include "sampling/elementary.h"

/* While a list is being sorted, `logprob` holds the logit: distinct logits can round to one
 * logprob, and must still come in order. */
static bool comes_before(struct ld_logprob a, struct ld_logprob b) {
    return a.logprob > b.logprob || (a.logprob == b.logprob && a.token < b.token);
}

/* Shell's sort, since qsort may allocate. The gaps are Ciura's. */
static void sort(struct ld_logprob *items, uint32_t count) {
    static const uint32_t gaps[] = {301, 132, 57, 23, 10, 4, 1};
    for (size_t pass = 0; pass < sizeof gaps / sizeof *gaps; pass++) {
        uint32_t gap = gaps[pass];
        for (uint32_t i = gap; i < count; i++) {
            struct ld_logprob item = items[i];
            uint32_t place = i;
            for (; place >= gap && comes_before(item, items[place - gap]); place -= gap) {
                items[place] = items[place - gap];
            }
            items[place] = item;
        }
    }
}

static uint32_t list_likeliest(const struct ld_logprob_request *request,
                               struct ld_candidates *scratch, struct ld_logprob *top) {
    if (request->top_count == 0) {
        return 0;
    }
    ld_candidates_gather_top(scratch, request->distribution.view, request->top_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < scratch->count && count < request->top_count; i++) {
        if (ld_cut_keeps(request->cut, scratch->logits[i], scratch->tokens[i])) {
            top[count++] = (struct ld_logprob){scratch->tokens[i], scratch->logits[i]};
        }
    }
    sort(top, count);
    return count;
}

static float logprob_of(const struct ld_logprob_request *request, float logit, double log_mass) {
    double scaled = ((double)logit - request->peak) / request->distribution.temperature;
    /* Adding 0 turns -0 into 0. */
    return ld_saturate(scaled - log_mass) + 0.0F;
}

float ld_logprob_of(const struct ld_logprob_request *request, float logit) {
    return logit > -INFINITY ? logprob_of(request, logit, ld_log(request->distribution.mass))
                             : -INFINITY;
}

void ld_logprobs_find(const struct ld_logprob_request *request, struct ld_candidates *scratch,
                      struct ld_logprob *top, struct ld_sample *sample) {
    double log_mass = ld_log(request->distribution.mass);
    bool possible = request->logit > -INFINITY;
    sample->logprob = possible ? logprob_of(request, request->logit, log_mass) : -INFINITY;

    ld_candidates_gather(scratch, request->distribution.view,
                         possible ? ld_cut_at(ld_float_after(request->logit)) : request->cut);
    sample->rank = 1 + scratch->count;

    sample->top = top;
    sample->top_count = list_likeliest(request, scratch, top);
    for (uint32_t i = 0; i < sample->top_count; i++) {
        top[i].logprob = logprob_of(request, top[i].logprob, log_mass);
    }
}
