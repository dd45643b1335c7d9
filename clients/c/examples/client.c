/* Samples a batch through the service at the given address. Prints: 10 11 20 21 30 31 */
#include <logitd/client.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 2,
    WIDTH = 1000
};

static logitd_error error;

static void check(const void *result, const logitd_error *cause) {
    if (result == NULL) {
        fprintf(stderr, "%s\n", cause->message);
        exit(EXIT_FAILURE);
    }
}

static void run_model(int position, float *logits) {
    for (int i = 0; i < ROWS * WIDTH; i++) {
        logits[i] = i % WIDTH == 10 * (position + 1) + i / WIDTH ? 30 : 0;
    }
}

int main(int argc, char **argv) {
    logitd_sampler *client = logitd_connect(argc > 1 ? argv[1] : "127.0.0.1:50051", NULL, &error);
    check(client, &error);
    logitd_vocabulary *vocabulary = logitd_vocabulary_of_size(WIDTH, NULL, &error);
    check(vocabulary, &error);
    logitd_sequence *sequences[ROWS];
    for (int row = 0; row < ROWS; row++) {
        sequences[row] = logitd_open(client, vocabulary, NULL, &error);
        check(sequences[row], &error);
    }

    float *logits = logitd_buffer_new(client, sizeof(float) * ROWS * WIDTH, &error);
    check(logits, &error);
    logitd_batch batch = logitd_batch_of(sequences, ROWS, logits, LOGITD_F32, WIDTH);
    for (int position = 0; position < 3; position++) {
        run_model(position, logits);
        logitd_results results = logitd_step(client, &batch, &error);
        check(results, &error);
        for (int row = 0; row < ROWS; row++) {
            if (results[row]->error != NULL) {
                check(NULL, results[row]->error);
            }
            printf("%d ", results[row]->token);
        }
    }
    puts("");

    logitd_sampler_free(client);
    logitd_vocabulary_free(vocabulary);
    return 0;
}
