/* An engine's decode loop on a GPU. The tokens never leave the device between forward passes, and
 * each step's results are read while the next pass runs. */
#include "decode_loop.h"

static bool report(const struct engine *engine, logitd_pending *step, size_t count) {
    logitd_results results = logitd_wait(step);
    bool goes_on = false;
    for (size_t i = 0; i < count; i++) {
        engine->show(i, results[i]);
        goes_on |= results[i]->error == NULL && results[i]->finish == LOGITD_FINISH_NONE;
    }
    return goes_on;
}

bool decode(const struct engine *engine, logitd_sampler *sampler, logitd_sequence *const *sequences,
            size_t count, logitd_error *error) {
    logitd_batch batch =
        logitd_batch_of(sequences, count, engine->logits, LOGITD_BF16, engine->width);
    logitd_cuda_options options = logitd_cuda_options_of(engine->stream, engine->tokens);
    logitd_pending *last = NULL;
    for (bool goes_on = true; goes_on;) {
        engine->forward(engine); /* from engine->tokens to engine->logits, on the stream */
        logitd_pending *next = logitd_cuda_submit(sampler, &batch, &options, error);
        goes_on = (last == NULL || report(engine, last, count)) && next != NULL;
        last = next;
    }
    /* The loop runs one step ahead, so that step finds every sequence finished. */
    return logitd_wait(last) != NULL;
}
