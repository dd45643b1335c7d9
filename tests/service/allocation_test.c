/* Whichever allocation fails, a request is refused or answered in full, and nothing leaks. */
#include <fcntl.h>
#include <glob.h>

#include "base/file.h"
#include "tests/sequence/failing.h"
#include "tests/service/driver.h"
#include "tests/unit.h"

static void drive(void *context) {
    const ld_buffer *message = context;
    assert_true(drive_request((struct ld_bytes){message->items, message->count}));
}

static void the_fuzzers_seeds_survive_each_failure(void **state) {
    (void)state;
    glob_t seeds;
    assert_int_equal(glob("tests/service/fuzz/seeds/request/*", 0, NULL, &seeds), 0);
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        ld_buffer message = {0};
        struct ld_error error;
        assert_true(ld_file_read(AT_FDCWD, seeds.gl_pathv[i], 1 << 20, &message, &error));
        sweep_allocations(drive, &message);
        free(message.items);
    }
    globfree(&seeds);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_fuzzers_seeds_survive_each_failure)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
