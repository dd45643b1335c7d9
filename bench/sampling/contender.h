/* Something that turns a row into a token, as the timer sees it. */
#pragma once

#include "sampling/cpu/sampler.h"

/* One case on rows of one shape. */
struct workload {
    enum ld_format format;
    uint32_t width;
    enum ld_simd simd;
    struct ld_parameters parameters;
    const uint32_t *history; /* output tokens, for the penalties */
    uint32_t history_length;
};

struct contender {
    void *(*open)(const struct workload *workload);
    uint32_t (*sample)(void *state, const void *logits);
    void (*close)(void *state);
};

extern const struct contender plain_read_contender;
extern const struct contender logitd_contender;
/* With the token's raw logprob, unless the case asks for more. */
extern const struct contender logitd_raw_contender;
extern const struct contender llama_cpp_contender;

/* Each ends the program with a message, the second if `memory` is NULL. */
__attribute__((format(printf, 1, 2))) _Noreturn void give_up(const char *format, ...);
void *must_have(void *memory);
