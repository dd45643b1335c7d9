/* Plays the actions of scenarios.txt on the C client: one from each line of its input, with the
 * outcome as a line of its output. Its arguments are the replicas' addresses. */
#include <inttypes.h>
#include <logitd/client.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    WIDTH = 16,
    MOST_WORDS = 16,
    NAMES = 26,
};

struct step {
    size_t count;
    float logits[MOST_WORDS][WIDTH];
    logitd_pending *pending;
};

struct player {
    const char *const *addresses;
    size_t address_count;
    logitd_sampler *client;
    logitd_vocabulary *vocabulary;
    logitd_sequence *sequences[NAMES];
    struct step steps[NAMES];
    logitd_error error;
    char *words[MOST_WORDS + 1]; /* of the action, and then NULL */
};

/* Prints the outcome, or returns false with the player's error set. */
typedef bool action(struct player *player);

/* What follows `name` in the word that starts with it, or NULL. */
static const char *option(const struct player *player, const char *name) {
    for (char *const *word = player->words + 1; *word != NULL; word++) {
        if (strncmp(*word, name, strlen(name)) == 0) {
            return *word + strlen(name);
        }
    }
    return NULL;
}

static double number(const struct player *player, const char *name, double otherwise) {
    const char *given = option(player, name);
    return given == NULL ? otherwise : strtod(given, NULL);
}

static logitd_sequence **named(struct player *player, size_t word) {
    return &player->sequences[player->words[word][0] - 'a'];
}

static bool say_ok(const void *made) {
    return made != NULL && printf("ok") > 0;
}

static bool say_length(const logitd_result *result) {
    return result != NULL && printf("%zu", result->length) > 0;
}

static bool say_results(logitd_results results, size_t count) {
    static const char *const finishes[] = {"", "/stop", "/length"};
    for (size_t i = 0; results != NULL && i < count; i++) {
        if (results[i]->error != NULL) {
            printf("!%d ", (int)results[i]->error->code);
        } else {
            size_t finish = results[i]->finish;
            printf("%d%s ", results[i]->token, finish < 3 ? finishes[finish] : "/unknown");
        }
    }
    return results != NULL;
}

static bool play_connect(struct player *player) {
    logitd_client_options options = logitd_client_options_default();
    options.timeout = number(player, "timeout=", 60);
    options.patience = number(player, "patience=", 60);
    options.top_n = (uint32_t)number(player, "top_n=", 0);
    options.transport = option(player, "inline") ? LOGITD_TRANSPORT_INLINE : LOGITD_TRANSPORT_AUTO;
    options.wait_for_open = option(player, "nowait") == NULL;
    player->client =
        logitd_connect_any(player->addresses, player->address_count, &options, &player->error);
    return say_ok(player->client);
}

static bool play_open(struct player *player) {
    logitd_options options = logitd_options_default();
    const char *seed = option(player, "seed=");
    uint64_t exact_seed = seed == NULL ? 0 : strtoull(seed, NULL, 10);
    options.exact_seed = seed == NULL ? NULL : &exact_seed;
    options.temperature = 0;
    options.logprobs = 0;
    options.max_tokens = (uint32_t)number(player, "max_tokens=", 0);
    options.top_p = number(player, "top_p=", 1);
    options.frequency_penalty = number(player, "penalty=", 0);
    *named(player, 1) = logitd_open(player->client, player->vocabulary, &options, &player->error);
    return say_ok(*named(player, 1));
}

/* The rows are the words from `first` on. */
static bool submit(struct player *player, struct step *step, size_t first) {
    logitd_sequence *sequences[MOST_WORDS];
    logitd_token assumed[MOST_WORDS];
    bool uncommitted[MOST_WORDS];
    *step = (struct step){0};
    for (const char *row; (row = player->words[first + step->count]) != NULL; step->count++) {
        const char *guess = strchr(row, '@');
        float *logits = step->logits[step->count];
        sequences[step->count] = *named(player, first + step->count);
        assumed[step->count] = guess ? (logitd_token)strtol(guess + 1, NULL, 10) : LOGITD_NO_TOKEN;
        uncommitted[step->count] = strchr(row, '?') != NULL;
        logits[1] = strstr(row, "nan") ? NAN : 8;
        logits[strtol(row + 2, NULL, 10)] = 9;
    }
    logitd_batch batch = logitd_batch_of(sequences, step->count, step->logits, LOGITD_F32, WIDTH);
    batch.assumed_tokens = assumed;
    batch.uncommitted = uncommitted;
    step->pending = logitd_submit(player->client, &batch, &player->error);
    return step->pending != NULL;
}

static bool play_step(struct player *player) {
    struct step step;
    return submit(player, &step, 1) && say_results(logitd_wait(step.pending), step.count);
}

static bool play_submit(struct player *player) {
    return submit(player, &player->steps[player->words[1][0] - 'a'], 2) && say_ok(player);
}

static bool play_wait(struct player *player) {
    const struct step *step = &player->steps[player->words[1][0] - 'a'];
    return say_results(logitd_wait(step->pending), step->count);
}

static bool play_append(struct player *player) {
    logitd_token tokens[MOST_WORDS];
    size_t count = 0;
    for (; player->words[2 + count] != NULL; count++) {
        tokens[count] = (logitd_token)strtol(player->words[2 + count], NULL, 10);
    }
    return say_length(
        logitd_append(*named(player, 1), (logitd_tokens){tokens, count}, &player->error));
}

static bool play_rewind(struct player *player) {
    size_t count = strtoul(player->words[2], NULL, 10);
    return say_length(logitd_rewind(*named(player, 1), count, &player->error));
}

static bool play_fork(struct player *player) {
    const char *seed = option(player, "seed=");
    logitd_sequence *original = *named(player, 1);
    *named(player, 2) = seed == NULL
                            ? logitd_fork(original, LOGITD_ANY_SEED, &player->error)
                            : logitd_fork_exact(original, strtoull(seed, NULL, 10), &player->error);
    return say_ok(*named(player, 2));
}

static bool play_seed(struct player *player) {
    return printf("%" PRIu64, logitd_seed(*named(player, 1))) > 0;
}

static bool play_close(struct player *player) {
    logitd_close(*named(player, 1));
    return say_ok(player);
}

static bool play_allowed(struct player *player) {
    logitd_results results =
        logitd_allowed_tokens(player->client, named(player, 1), 1, &player->error);
    if (results == NULL || results[0]->error != NULL) {
        return say_results(results, 1);
    }
    return printf("%zu", results[0]->allowed.count) > 0;
}

static bool play_replica(struct player *player) {
    const char *address = logitd_client_replica(player->client);
    return printf("%s", address == NULL ? "none" : address) > 0;
}

static bool play(struct player *player) {
    static const struct {
        const char *name;
        action *play;
    } actions[] = {
        {"connect", play_connect}, {"open", play_open},       {"step", play_step},
        {"submit", play_submit},   {"wait", play_wait},       {"append", play_append},
        {"rewind", play_rewind},   {"fork", play_fork},       {"seed", play_seed},
        {"close", play_close},     {"allowed", play_allowed}, {"replica", play_replica},
    };
    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++) {
        if (strcmp(player->words[0], actions[i].name) == 0) {
            return actions[i].play(player);
        }
    }
    return printf("no such action") > 0;
}

int main(int argc, char **argv) {
    static struct player player;
    player.addresses = (const char *const *)argv + 1;
    player.address_count = (size_t)argc - 1;
    logitd_vocabulary_options options = logitd_vocabulary_options_default();
    options.end_tokens = (logitd_tokens){(logitd_token[]){0}, 1};
    player.vocabulary = logitd_vocabulary_of_size(WIDTH, &options, NULL);
    for (char line[256]; fgets(line, sizeof line, stdin) != NULL;) {
        char *rest = NULL;
        for (size_t i = 0; i < MOST_WORDS; i++) {
            player.words[i] = strtok_r(i == 0 ? line : NULL, " \n", &rest);
        }
        if (player.words[0] != NULL && !play(&player)) {
            printf("!%d", (int)player.error.code);
        }
        printf("\n");
        (void)fflush(stdout);
    }
    logitd_sampler_free(player.client);
    logitd_vocabulary_free(player.vocabulary);
    return 0;
}
