/* Drives llama.cpp's samplers without a model, on each place where a sequence can live. */
#pragma once

#include <logitd/llama.h>

#include "tests/library/calls.h"

enum {
    WIDTH = 1000
};

struct row {
    float logits[WIDTH];
};

/* Another one for each number. */
struct row row_number(uint32_t number);

/* For each test: `*state` becomes a logitd_sampler. The second needs service_set_up's group. */
int in_process(void **state);
int in_the_service(void **state);
int free_logitd(void **state);

#define IN_BOTH_PLACES(test)                                                                       \
    cmocka_unit_test_setup_teardown(test, in_process, free_logitd),                                \
        cmocka_unit_test_setup_teardown(test, in_the_service, free_logitd)

/* WIDTH tokens: 0 ends, and the others are their number's digits. */
logitd_vocabulary *numbers(void);
/* Over those. */
struct llama_sampler *open_llama(logitd_sampler *logitd, const logitd_options *options);
logitd_options seeded(uint64_t seed);

/* Ends with NULL. */
struct llama_sampler *chain_of(struct llama_sampler *const *samplers);
#define CHAIN(...) chain_of((struct llama_sampler *const[]){__VA_ARGS__, NULL})

/* Valid until the next call. */
llama_token_data_array candidates_of(const struct row *row);
/* Applies the sampler, and returns the token that it selects. */
llama_token choose(struct llama_sampler *sampler, struct row row);
/* Accepts that too, as llama_sampler_sample does. */
llama_token sample(struct llama_sampler *sampler, struct row row);

const logitd_result *result_of(const struct llama_sampler *sampler);
