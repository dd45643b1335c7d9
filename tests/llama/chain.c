#include "tests/llama/chain.h"

#include "tests/clients/service.h"

struct row row_number(uint32_t number) {
    struct row row;
    uint64_t random = number;
    for (size_t token = 0; token < WIDTH; token++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        row.logits[token] = (float)(random >> 40) / (1 << 21);
    }
    row.logits[0] = -30;
    return row;
}

int in_process(void **state) {
    *state = logitd_sampler_new(NULL);
    return *state == NULL;
}

int in_the_service(void **state) {
    const struct service *service = *state;
    *state = connect_with(service->unix_address, LOGITD_TRANSPORT_AUTO, 0);
    return 0;
}

int free_logitd(void **state) {
    logitd_sampler_free(*state);
    return 0;
}

logitd_vocabulary *numbers(void) {
    static char digits[WIDTH][4];
    static logitd_text pieces[WIDTH];
    for (int token = 0; token < WIDTH; token++) {
        snprintf(digits[token], sizeof digits[token], "%d", token);
        pieces[token] = logitd_text_of(digits[token]);
    }
    logitd_vocabulary_options options = logitd_vocabulary_options_default();
    options.end_tokens = TOKENS(0);
    return logitd_vocabulary_from_pieces((logitd_texts){pieces, WIDTH}, &options, NULL);
}

struct llama_sampler *open_llama(logitd_sampler *logitd, const logitd_options *options) {
    logitd_error error;
    logitd_vocabulary *vocabulary = numbers();
    struct llama_sampler *sampler = logitd_llama_open(logitd, vocabulary, options, &error);
    logitd_vocabulary_free(vocabulary);
    if (sampler == NULL) {
        fail_msg("%s", error.message);
    }
    return sampler;
}

logitd_options seeded(uint64_t seed) {
    logitd_options options = logitd_options_default();
    options.seed = seed;
    return options;
}

struct llama_sampler *chain_of(struct llama_sampler *const *samplers) {
    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    for (; *samplers != NULL; samplers++) {
        llama_sampler_chain_add(chain, *samplers);
    }
    return chain;
}

llama_token_data_array candidates_of(const struct row *row) {
    static llama_token_data storage[WIDTH];
    for (llama_token token = 0; token < WIDTH; token++) {
        storage[token] = (llama_token_data){.id = token, .logit = row->logits[token]};
    }
    return (llama_token_data_array){.data = storage, .size = WIDTH, .selected = -1};
}

llama_token choose(struct llama_sampler *sampler, struct row row) {
    llama_token_data_array candidates = candidates_of(&row);
    llama_sampler_apply(sampler, &candidates);
    assert_true(candidates.selected >= 0 && (size_t)candidates.selected < candidates.size);
    return candidates.data[candidates.selected].id;
}

llama_token sample(struct llama_sampler *sampler, struct row row) {
    llama_token token = choose(sampler, row);
    llama_sampler_accept(sampler, token);
    return token;
}

const logitd_result *result_of(const struct llama_sampler *sampler) {
    logitd_error error;
    const logitd_result *result = logitd_llama_result(sampler, &error);
    if (result == NULL) {
        fail_msg("%s", error.message);
    }
    assert_non_null(result);
    return result;
}
