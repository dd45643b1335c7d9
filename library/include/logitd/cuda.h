/* Steps whose logits are on an NVIDIA GPU. The draw runs there, on the caller's stream, and gives
 * the tokens that a CPU would. It works on any sampler: in this process, or a client of a service.
 *
 * The driver is loaded by logitd_cuda_attach, and not before. */
#ifndef LOGITD_CUDA_H
#define LOGITD_CUDA_H

#include <logitd/logitd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gives the sampler a GPU for the rest of its life, in the context that the CUDA runtime uses.
 * Attach before opening sequences, so that a client has their plans before their first step. */
bool logitd_cuda_attach(logitd_sampler *sampler, int device, logitd_error *error);

/* A CUDA graph of the caller's, which holds a logitd_cuda_capture with this shape. */
typedef struct logitd_cuda_graph {
    size_t rows;
    size_t width;
    /* Launches the graph on the step's stream, and returns whether it could. */
    bool (*replay)(void *context);
    void *context;
} logitd_cuda_graph;

typedef struct logitd_cuda_options {
    size_t struct_size;
    void *stream; /* a cudaStream_t or CUstream; NULL is the default stream */
    /* Unless NULL, device memory that gets a token for each row of logits, in the stream's order. A
     * row that fails or belongs to a beam search gets some valid id, which is not its result. */
    void *tokens;
    size_t token_size; /* 4 or 8 bytes */
    /* Rows that travel to a CPU get their tokens only in logitd_cuda_await_tokens. */
    bool defers_tokens;
    const logitd_cuda_graph *graph; /* unless NULL, it is replayed in place of a launch */
} logitd_cuda_options;

static inline logitd_cuda_options logitd_cuda_options_of(void *stream, logitd_token *tokens) {
    logitd_cuda_options options;
    memset(&options, 0, sizeof options);
    options.struct_size = sizeof options;
    options.stream = stream;
    options.tokens = tokens;
    options.token_size = sizeof *tokens;
    return options;
}

/* As logitd_submit, for logits in device memory. Work that the stream is given afterwards may read
 * the tokens and overwrite the logits. The tokens are committed during later calls on the sampler,
 * so logitd_prepare may not be called for a sequence until its step is ready.
 *
 * It does not wait for the stream, except to write the token of a row that travels to a CPU, which
 * `defers_tokens` puts off. A row whose mask follows its tokens, as under a constraint, waits for
 * its sequence's last step to be committed. */
logitd_pending *logitd_cuda_submit(logitd_sampler *sampler, const logitd_batch *batch,
                                   const logitd_cuda_options *options, logitd_error *error);

/* Completes a step's `tokens`, in the order of its stream. Call it before logitd_wait, and before
 * the stream is given work that reads them. It waits only if some of the rows have travelled. */
bool logitd_cuda_await_tokens(logitd_pending *pending, logitd_error *error);

/* Adds the draw to the graph that `stream` is capturing. Each replay then serves one step of up to
 * that many rows, of any settings, format and address. */
bool logitd_cuda_capture(logitd_sampler *sampler, size_t rows, size_t width, void *stream,
                         logitd_error *error);

#ifdef __cplusplus
}
#endif

#endif
