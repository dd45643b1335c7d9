/* Every allocation of the C client fails in turn, with a simulated replica. */
#include "tests/clients/simulation/network.h"
#include "tests/clients/simulation/platform.h"
#include "tests/clients/simulation/replica.h"
#include "tests/library/all_or_none.h"
#include "tests/sequence/failing.h"
#include "tests/unit.h"

static logitd_client_options options;

static logitd_sampler *new_client(void) {
    return simulated_connect(network_addresses, 1, &options, NULL);
}

/* With cuts, the allocations of each rebuild fail too. */
static void story(void *context) {
    spare_allocations(true);
    replicas_set_up();
    network_start(*(const struct network_settings *)context);
    spare_allocations(false);
    expect_all_or_none(new_client, allocation_just_failed);
    network_stop();
    replicas_tear_down();
}

static void sweep(logitd_transport transport, uint32_t calm) {
    struct network_settings settings = {.replicas = 1, .calm = calm};
    options = logitd_client_options_default();
    options.transport = transport;
    story(&settings);
    sweep_allocations(story, &settings);
}

static void a_call_that_runs_out_of_memory_changes_nothing(void **state) {
    (void)state;
    sweep(LOGITD_TRANSPORT_INLINE, 0);
    sweep(LOGITD_TRANSPORT_AUTO, 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_that_runs_out_of_memory_changes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
