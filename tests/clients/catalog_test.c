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

static void expect_strings(logitd_texts strings, const char *const *ids, size_t count) {
    assert_int_equal(strings.count, count);
    for (size_t i = 0; i < count; i++) {
        assert_string_equal(strings.items[i].data, ids[i]);
        assert_int_equal(strings.items[i].size, strlen(ids[i]));
    }
}

/* Takes over the catalog. */
static logitd_sequence *open_narrowed(logitd_sampler *sampler, logitd_catalog *catalog,
                                      logitd_options options, uint32_t beam_width) {
    logitd_vocabulary *vocabulary = logitd_vocabulary_of_size(WIDTH, NULL, NULL);
    logitd_beam_options beams = logitd_beam_options_of(beam_width);
    assert_non_null(catalog);
    options.catalog = catalog;
    logitd_sequence *sequence =
        beam_width == 0 ? logitd_open(sampler, vocabulary, &options, NULL)
                        : logitd_open_beams(sampler, vocabulary, &options, &beams, NULL);
    assert_non_null(sequence);
    logitd_catalog_free(catalog);
    logitd_vocabulary_free(vocabulary);
    return sequence;
}

static logitd_sequence *open_catalog(logitd_sampler *sampler, logitd_catalog *catalog) {
    return open_narrowed(sampler, catalog, logitd_options_default(), 0);
}

static logitd_catalog *stored(void) {
    return logitd_catalog_from_file(FOLDER "/v1-even.catalog", NULL);
}

static void follow_stored_items(logitd_sampler *sampler, logitd_catalog *catalog) {
    logitd_sequence *sequence = open_catalog(sampler, catalog);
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
    logitd_options options = logitd_options_default();
    options.excluded_items = (logitd_items){(int64_t[]){20}, 1};
    logitd_sequence *search = open_narrowed(sampler, stored(), options, 8);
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
        logitd_sequence *sequence =
            open_catalog(sampler, logitd_catalog_from_items(tuples, NULL, MANY, NULL));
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

/* The items of v2-even.catalog. */
static logitd_catalog *codes_with_string_ids(void) {
    logitd_catalog_items items = logitd_catalog_items_of(
        (logitd_tokens[]){TOKENS(0, 2, 2), TOKENS(0, 0, 0), TOKENS(0, 0, 0)}, 3);
    items.string_ids =
        (logitd_text[]){logitd_text_of("007"), logitd_text_of("café"), logitd_text_of("B01")};
    items.offsets = (int32_t[]){1, 2, 3};
    items.offset_count = 3;
    return logitd_catalog_new(&items, NULL);
}

static void follow_string_ids(logitd_sampler *sampler, logitd_catalog *catalog) {
    logitd_sequence *sequence = open_catalog(sampler, catalog);
    logitd_sequence *copy = logitd_fork(sequence, 1, NULL);
    expect_strings(logitd_append(sequence, TOKENS(1, 4, 5), NULL)->item_strings,
                   (const char *[]){"007"}, 1);
    assert_int_equal(logitd_append(copy, TOKENS(1, 2), NULL)->item_strings.count, 0);
    const logitd_result *last = logitd_sample(copy, flat, LOGITD_F32, WIDTH, NULL);
    expect_strings(last->item_strings, (const char *[]){"B01", "café"}, 2);
    assert_int_equal(last->items.count, 0);
}

static void search_what_is_included(logitd_sampler *sampler) {
    logitd_text ids[] = {logitd_text_of("007"), logitd_text_of("absent"), logitd_text_of("café")};
    logitd_options options = logitd_options_default();
    options.included_item_strings = &(logitd_texts){ids, 3};
    options.excluded_item_strings = (logitd_texts){ids, 1};
    logitd_sequence *search = open_narrowed(sampler, codes_with_string_ids(), options, 8);
    while (logitd_sample(search, flat, LOGITD_F32, WIDTH, NULL)->running_count > 0) {
    }
    options = logitd_options_default();
    options.included_items = &(logitd_items){(int64_t[]){30}, 1};
    logitd_sequence *sequence = open_narrowed(sampler, stored(), options, 0);
    EXPECT_REFUSAL(logitd_append(sequence, TOKENS(1, 4), &error), LOGITD_TOKEN_REJECTED,
                   "no included item");
    expect_items(logitd_append(sequence, TOKENS(1, 2, 3), NULL)->items, (int64_t[]){30}, 1);
    size_t count;
    const logitd_hypothesis *const *found = logitd_hypotheses(search, &count);
    assert_int_equal(count, 1);
    expect_strings(found[0]->item_strings, (const char *[]){"café"}, 1);
}

static void both_take_string_ids_offsets_and_include_lists(void **state) {
    (void)state;
    logitd_sampler *samplers[] = {logitd_sampler_new(NULL),
                                  connect_with(service.unix_address, LOGITD_TRANSPORT_AUTO, 0)};
    follow_string_ids(samplers[1], logitd_catalog_named("v2-even", NULL));
    for (size_t i = 0; i < LD_COUNT_OF(samplers); i++) {
        follow_string_ids(samplers[i], codes_with_string_ids());
        follow_string_ids(samplers[i], logitd_catalog_from_file(FOLDER "/v2-even.catalog", NULL));
        search_what_is_included(samplers[i]);
        logitd_sampler_free(samplers[i]);
    }
}

static void an_include_list_outlives_the_service(void **state) {
    (void)state;
    struct service own = service_start(NULL);
    logitd_sampler *client = connect_with(own.unix_address, LOGITD_TRANSPORT_AUTO, 0);
    logitd_options options = logitd_options_default();
    options.included_item_strings = &(logitd_texts){(logitd_text[]){logitd_text_of("B01")}, 1};
    logitd_sequence *sequence = open_narrowed(client, codes_with_string_ids(), options, 0);
    assert_non_null(logitd_append(sequence, TOKENS(1, 2), NULL));
    service_kill(&own);
    service_restart(&own, NULL);
    expect_strings(logitd_sample(sequence, flat, LOGITD_F32, WIDTH, NULL)->item_strings,
                   (const char *[]){"B01"}, 1);
    logitd_sampler_free(client);
    service_stop(&own);
}

static void what_cannot_work_is_refused(void **state) {
    (void)state;
    logitd_sampler *local = logitd_sampler_new(NULL);
    logitd_sampler *client = connect_with(service.unix_address, LOGITD_TRANSPORT_AUTO, 0);
    logitd_vocabulary *vocabulary = logitd_vocabulary_of_size(WIDTH, NULL, NULL);
    logitd_constraint constraint = logitd_constraint_default();
    logitd_options options = logitd_options_default();
    options.excluded_items = (logitd_items){(int64_t[]){1}, 1};
    EXPECT_REFUSAL(logitd_open(local, vocabulary, &options, &error), LOGITD_INVALID_ARGUMENT,
                   "needs a catalog");
    options.catalog = codes_with_string_ids();
    EXPECT_REFUSAL(logitd_open(local, vocabulary, &options, &error), LOGITD_INVALID_ARGUMENT,
                   "ids are strings, and an excluded id is an integer");
    options.excluded_items.count = 0;
    options.included_item_strings = &(logitd_texts){0};
    EXPECT_REFUSAL(logitd_open(local, vocabulary, &options, &error), LOGITD_NOTHING_ALLOWED,
                   "no item of the catalog is included");
    logitd_catalog_free(options.catalog);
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
        cmocka_unit_test(both_take_string_ids_offsets_and_include_lists),
        cmocka_unit_test(an_include_list_outlives_the_service),
        cmocka_unit_test(what_cannot_work_is_refused),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
