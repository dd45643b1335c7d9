/* Has a GGUF model answer a question in JSON that is valid under a schema. */
#include <logitd/client.h>
#include <logitd/llama.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_PROMPT_TOKENS = 1024,
    MAX_PROMPT_BYTES = 16 * MAX_PROMPT_TOKENS,
    MAX_ANSWER_TOKENS = 512
};

static logitd_error error;

static void require(bool condition, const char *complaint) {
    if (!condition) {
        fprintf(stderr, "%s\n", complaint);
        exit(EXIT_FAILURE);
    }
}

static void check(const void *result) {
    require(result != NULL, error.message);
}

static void log_errors(enum ggml_log_level level, const char *text, void *unused) {
    (void)unused;
    if (level == GGML_LOG_LEVEL_ERROR) {
        fputs(text, stderr);
    }
}

static logitd_tokens make_prompt(const struct llama_model *model, const char *question) {
    static char text[MAX_PROMPT_BYTES];
    static llama_token tokens[MAX_PROMPT_TOKENS];
    const llama_chat_message message = {"user", question};
    int32_t size = llama_chat_apply_template(llama_model_chat_template(model, NULL), &message, 1,
                                             true, text, sizeof text);
    require(size >= 0, "llama.cpp does not know the model's chat template");
    require(size <= MAX_PROMPT_BYTES, "the prompt has over 16,384 bytes");
    int32_t count = llama_tokenize(llama_model_get_vocab(model), text, size, tokens,
                                   MAX_PROMPT_TOKENS, true, true);
    require(count > 0, "the prompt has over 1,024 tokens");
    return (logitd_tokens){tokens, (size_t)count};
}

static struct llama_sampler *open_json(logitd_sampler *logitd, const struct llama_model *model,
                                       logitd_tokens prompt, const char *schema) {
    logitd_vocabulary *vocabulary =
        logitd_vocabulary_from_llama(llama_model_get_vocab(model), &error);
    check(vocabulary);
    logitd_constraint constraint = logitd_constraint_default();
    constraint.json_schema = logitd_text_of(schema);
    logitd_options options = logitd_options_default();
    options.constraint = &constraint;
    options.prompt = prompt;
    options.seed = 7;
    options.temperature = 0.3;
    options.max_tokens = MAX_ANSWER_TOKENS;
    options.must_finish = true;
    struct llama_sampler *sampler = logitd_llama_open(logitd, vocabulary, &options, &error);
    check(sampler);
    logitd_vocabulary_free(vocabulary);
    return sampler;
}

static void generate(struct llama_context *context, struct llama_sampler *sampler,
                     logitd_tokens prompt) {
    llama_batch batch = llama_batch_get_one((llama_token *)prompt.items, (int32_t)prompt.count);
    llama_token token;
    const logitd_result *result;
    do {
        require(llama_decode(context, batch) == 0, "llama_decode failed");
        token = llama_sampler_sample(sampler, context, -1);
        result = logitd_llama_result(sampler, &error);
        check(result);
        fwrite(result->text.data, 1, result->text.size, stdout);
        batch = llama_batch_get_one(&token, 1);
    } while (result->finish == LOGITD_FINISH_NONE);
    puts("");
    if (result->finish == LOGITD_FINISH_BUDGET) {
        fputs("the answer was made to fit in 512 tokens\n", stderr);
    }
}

int main(int argc, char **argv) {
    require(argc == 4 || argc == 5, "usage: json MODEL.gguf QUESTION SCHEMA_TEXT [ADDRESS]");
    logitd_sampler *logitd =
        argc == 5 ? logitd_connect(argv[4], NULL, &error) : logitd_sampler_new(&error);
    check(logitd);

    llama_log_set(log_errors, NULL);
    llama_backend_init();
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    require(model != NULL, "llama.cpp cannot load the model");
    struct llama_context_params parameters = llama_context_default_params();
    parameters.n_ctx = MAX_PROMPT_TOKENS + MAX_ANSWER_TOKENS;
    struct llama_context *context = llama_init_from_model(model, parameters);
    require(context != NULL, "llama.cpp cannot make a context");

    logitd_tokens prompt = make_prompt(model, argv[2]);
    struct llama_sampler *sampler = open_json(logitd, model, prompt, argv[3]);
    generate(context, sampler, prompt);

    llama_sampler_free(sampler);
    logitd_sampler_free(logitd);
    llama_free(context);
    llama_model_free(model);
    llama_backend_free();
    return 0;
}
