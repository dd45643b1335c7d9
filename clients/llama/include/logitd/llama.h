/* logitd as a sampler of llama.cpp. It works on any logitd_sampler, in this process or a service.
 *
 * llama_sampler_apply draws a token, commits nothing, and leaves that token as the one candidate.
 * Candidates may come in any order, and a token that is not among them has the logit -inf, in raw
 * logprobs too. If the draw fails, the one candidate is LLAMA_TOKEN_NULL, and logitd_llama_result
 * tells why. The sequence is unchanged, so it can try again.
 *
 * llama_sampler_accept commits a token to the output, whether it was drawn or not. If that fails,
 * the model and the sequence differ, so all else fails with the same error until a reset.
 *
 * llama_sampler_reset empties the output, keeps the options, and picks a new seed if they gave
 * none. If it fails, all else does until the next reset.
 *
 * llama_sampler_clone makes a copy with the same seed, history and pending draw, on the same
 * logitd_sampler. A clone that failed gives only LLAMA_TOKEN_NULL; free it. */
#ifndef LOGITD_LLAMA_H
#define LOGITD_LLAMA_H

#include <llama.h>
#include <logitd/logitd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The model's tokens, each with the bytes of llama_token_to_piece. It may outlive `vocab`.
 *
 * Control and unknown tokens, and those with no bytes, are special. Unused tokens after the last
 * other one are padding. Normal, byte and user-defined tokens are text. A model without a tokenizer
 * has tokens without text.
 *
 * The end tokens are those of llama_vocab_is_eog. That counts some by their names, so there may be
 * more than the model's config files list. For other ends, use logitd_vocabulary_from_file. */
logitd_vocabulary *logitd_vocabulary_from_llama(const struct llama_vocab *vocab,
                                                logitd_error *error);

/* As logitd_open. Free it, or the chain that holds it, with llama_sampler_free before `sampler` is
 * freed. A call on it counts as a call on `sampler`, for threads and for how long results last. */
struct llama_sampler *logitd_llama_open(logitd_sampler *sampler, logitd_vocabulary *vocabulary,
                                        const logitd_options *options, logitd_error *error);

/* The rest take a llama_sampler from logitd_llama_open, or its clone, and refuse any other. */

/* The outcome of the last apply, accept or reset, which lasts until the next. Accepting the token
 * that was just drawn keeps the draw's result; any other token gets that of logitd_append. */
const logitd_result *logitd_llama_result(const struct llama_sampler *llama_sampler,
                                         logitd_error *error);

/* Its sequence, until the next reset: for logitd_seed, logitd_prepare, and logitd_rewind after an
 * accept. Do not close it. */
logitd_sequence *logitd_llama_sequence(const struct llama_sampler *llama_sampler,
                                       logitd_error *error);

#ifdef __cplusplus
}
#endif

#endif
