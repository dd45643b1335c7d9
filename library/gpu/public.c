/* The functions of <logitd/cuda.h>. */
#include "library/gpu/submit.h"
#include "library/steps.h"

LD_ENDS_WITH(logitd_cuda_options, graph);

static bool attach(logitd_sampler *sampler, int device, struct ld_error *error) {
    if (sampler->gpu != NULL) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "the sampler has a GPU; use a sampler for each");
    }
    struct ld_gpu *gpu = calloc(1, sizeof *gpu);
    if (gpu == NULL) {
        return ld_out_of_memory(error);
    }
    STAILQ_INIT(&gpu->uncommitted);
    gpu->cuda = ld_cuda_sampler_new(device, error);
    if (gpu->cuda == NULL) {
        free(gpu);
        return false;
    }
    sampler->gpu = gpu;
    return true;
}

bool logitd_cuda_attach(logitd_sampler *sampler, int device, logitd_error *error) {
    struct ld_error cause;
    return (ld_check_given(sampler, "the sampler", &cause) && attach(sampler, device, &cause)) ||
           ld_report(&cause, error) != NULL;
}

static bool check_attached(const logitd_sampler *sampler, struct ld_error *error) {
    return ld_check_given(sampler, "the sampler", error) &&
           (sampler->gpu != NULL ||
            LD_FAIL(error, LD_INVALID_ARGUMENT, "the sampler has no GPU; call logitd_cuda_attach"));
}

static bool check_shape(size_t rows, size_t width, struct ld_error *error) {
    return (rows <= UINT32_MAX && width <= UINT32_MAX) ||
           LD_FAIL(error, LD_LIMIT_EXCEEDED, "no graph takes %zu rows of %zu logits", rows, width);
}

static bool check_options(const logitd_cuda_options *options, struct ld_error *error) {
    const logitd_cuda_graph *graph = options->graph;
    if (options->token_size != sizeof(int32_t) && options->token_size != sizeof(int64_t)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "token_size is %zu; it must be 4 or 8",
                       options->token_size);
    }
    return graph == NULL || (check_shape(graph->rows, graph->width, error) &&
                             (graph->replay != NULL ||
                              LD_FAIL(error, LD_INVALID_ARGUMENT, "the graph's replay is NULL")));
}

logitd_pending *logitd_cuda_submit(logitd_sampler *sampler, const logitd_batch *batch,
                                   const logitd_cuda_options *options, logitd_error *error) {
    struct ld_error cause;
    logitd_cuda_options taken = logitd_cuda_options_of(NULL, NULL);
    bool valid = check_attached(sampler, &cause) &&
                 ld_take_struct(options, &taken, "logitd_cuda_options", &cause) &&
                 check_options(&taken, &cause);
    logitd_pending *pending = valid ? ld_pending_of(sampler, batch, &cause) : NULL;
    if (pending != NULL && pending->count > 0 && !ld_gpu_submit(pending, &taken, &cause)) {
        ld_pending_withdraw(pending);
        pending = NULL;
    }
    return pending != NULL ? pending : ld_report(&cause, error);
}

bool logitd_cuda_await_tokens(logitd_pending *pending, logitd_error *error) {
    struct ld_error cause;
    return (ld_check_given(pending, "the step", &cause) && ld_gpu_await_tokens(pending, &cause)) ||
           ld_report(&cause, error) != NULL;
}

bool logitd_cuda_capture(logitd_sampler *sampler, size_t rows, size_t width, void *stream,
                         logitd_error *error) {
    struct ld_error cause;
    return (check_attached(sampler, &cause) && check_shape(rows, width, &cause) &&
            ld_cuda_capture(sampler->gpu->cuda, (uint32_t)rows, (uint32_t)width, stream, &cause)) ||
           ld_report(&cause, error) != NULL;
}
