/* Catalogs, in this process and through the service. */
#include "base/array.h"
#include "tests/clients/service.h"
#include "tests/library/calls.h"

#define FOLDER "tests/mask/fuzz/seeds/catalog"

enum {
    WIDTH = 100,
    MANY = WIDTH * WIDTH,
};

static struct service service;
static const float flat[2 * WIDTH];

static void expect_items(logitd_items items, const int64_t *ids, size_t count) {
    assert_int_equal(items.count, count);
    assert_memory_equal(items.items, ids, count * sizeof *ids);
}

/* Takes over the catalog. */
static logitd_sequence *open_catalog(logitd_sampler *sampler, logitd_catalog *catalog,
                                     logitd_items excluded, uint32_t beam_width) {
    logitd_vocabulary *vocabulary = logitd_vocabulary_of_size(WIDTH, NULL, NULL);
    logitd_beam_options beams = logitd_beam_options_of(beam_width);
    logitd_options options = logitd_options_default();
    assert_non_null(catalog);
    options.catalog = catalog;
    options.excluded_items = excluded;
    logitd_sequence *sequence =
        beam_width == 0 ? logitd_open(sampler, vocabulary, &options, NULL)
                        : logitd_open_beams(sampler, vocabulary, &options, &beams, NULL);
    assert_non_null(sequence);
    logitd_catalog_free(catalog);
    logitd_vocabulary_free(vocabulary);
    return sequence;
}

static logitd_catalog *stored(void) {
    return logitd_catalog_from_file(FOLDER "/v1-even.catalog", NULL);
}

static void follow_stored_items(logitd_sampler *sampler, logitd_catalog *catalog) {
    logitd_sequence *sequence = open_catalog(sampler, catalog, (logitd_items){0}, 0);
    expect_token(logitd_sample(sequence, flat, LOGITD_F32, WIDTH, NULL), 1);
    logitd_tokens allowed = logitd_allowed_tokens(sampler, &sequence, 1, NULL)[0]->allowed;
    assert_int_equal(allowed.count, 2);
    assert_memory_equal(allowed.items, TOKENS(2, 4).items, 2 * sizeof *allowed.items);
    logitd_sequence *copy = logitd_fork(sequence, 1, NULL);
    EXPECT_REFUSAL(logitd_append(sequence, TOKENS(3), &error), LOGITD_TOKEN_REJECTED, "no item");
    expect_items(logitd_append(sequence, TOKENS(4, 5), NULL)->items, (int64_t[]){7}, 1);
    logitd_close(sequence);
    assert_int_equal(logitd_append(copy, TOKENS(2), NULL)->items.count, 0);
    expect_items(logitd_sample(copy, flat, LOGITD_F32, WIDTH, NULL)->items, (int64_t[]){20, 30}, 2);
}

static void search_what_is_left(logitd_sampler *sampler) {
    logitd_sequence *search =
        open_catalog(sampler, stored(), (logitd_items){(int64_t[]){20}, 1}, 8);
    while (logitd_sample(search, flat, LOGITD_F32, WIDTH, NULL)->running_count > 0) {
    }
    size_t count;
    const logitd_hypothesis *const *found = logitd_hypotheses(search, &count);
    assert_int_equal(count, 2);
    expect_items(found[0]->items, (int64_t[]){30}, 1);
    expect_items(found[1]->items, (int64_t[]){7}, 1);
}

static void number_many_items(logitd_sampler *sampler) {
    static logitd_token tokens[MANY][2];
    static logitd_tokens tuples[MANY];
    for (logitd_token i = 0; i < MANY; i++) {
        tokens[i][0] = i % WIDTH;
        tokens[i][1] = i / WIDTH;
        tuples[i] = (logitd_tokens){tokens[i], 2};
    }
    for (logitd_token last = 0; last < 2; last++) {
        logitd_sequence *sequence = open_catalog(
            sampler, logitd_catalog_from_items(tuples, NULL, MANY, NULL), (logitd_items){0}, 0);
        expect_items(logitd_append(sequence, TOKENS(9, last), NULL)->items,
                     (int64_t[]){9 + WIDTH * last}, 1);
    }
}

static void the_library_and_the_client_give_the_same_items(void **state) {
    (void)state;
    logitd_sampler *samplers[] = {logitd_sampler_new(NULL),
                                  connect_with(service.unix_address, LOGITD_TRANSPORT_AUTO, 0)};
    for (size_t i = 0; i < LD_COUNT_OF(samplers); i++) {
        follow_stored_items(samplers[i], stored());
        search_what_is_left(samplers[i]);
    }
    follow_stored_items(samplers[1], logitd_catalog_named("v1-even", NULL));
    uint64_t uploads = logitd_client_statistics(samplers[1])->uploads;
    number_many_items(samplers[0]);
    number_many_items(samplers[1]);
    assert_int_equal(logitd_client_statistics(samplers[1])->uploads, uploads + 1);
    logitd_sampler_free(samplers[0]);
    logitd_sampler_free(samplers[1]);
}

static void what_cannot_work_is_refused(void **state) {
    (void)state;
    logitd_sampler *local = logitd_sampler_new(NULL);
    logitd_sampler *client = connect_with(service.unix_address, LOGITD_TRANSPORT_AUTO, 0);
    logitd_vocabulary *vocabulary = letters();
    logitd_constraint constraint = logitd_constraint_default();
    logitd_options options = logitd_options_default();
    options.excluded_items = (logitd_items){(int64_t[]){1}, 1};
    EXPECT_REFUSAL(logitd_open(local, vocabulary, &options, &error), LOGITD_INVALID_ARGUMENT,
                   "needs a catalog");
    options.catalog = logitd_catalog_named("absent", NULL);
    EXPECT_REFUSAL(logitd_open(local, vocabulary, &options, &error), LOGITD_INVALID_ARGUMENT,
                   "only a service");
    EXPECT_REFUSAL(logitd_open(client, vocabulary, &options, &error), LOGITD_UNKNOWN_CATALOG,
                   "\"absent\"");
    options.constraint = &constraint;
    EXPECT_REFUSAL(logitd_open(client, vocabulary, &options, &error), LOGITD_INVALID_ARGUMENT,
                   "give one of them");
    EXPECT_REFUSAL(logitd_catalog_from_file("README.md", &error), LOGITD_INVALID_ARGUMENT,
                   "not a catalog");
    EXPECT_REFUSAL(logitd_catalog_from_items(&TOKENS(1, -1), NULL, 1, &error),
                   LOGITD_INVALID_ARGUMENT, "tuples[0]: the item has token -1");
    logitd_catalog_free(options.catalog);
    logitd_vocabulary_free(vocabulary);
    logitd_sampler_free(local);
    logitd_sampler_free(client);
}

static int start(void **state) {
    (void)state;
    service = service_start((const char *[]){"--catalogs", FOLDER, NULL});
    return 0;
}

static int stop(void **state) {
    (void)state;
    service_stop(&service);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_library_and_the_client_give_the_same_items),
        cmocka_unit_test(what_cannot_work_is_refused),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
