#include "service/process/cgroup.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/unit.h"

static int make_root(void **state) {
    static char root[32];
    snprintf(root, sizeof root, "/tmp/logitd-cgroup-XXXXXX");
    *state = mkdtemp(root);
    return *state == NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_root(void **state) {
    return nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *root, const char *name, const char *text) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')) != NULL;
         *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void the_tightest_ancestor_counts_and_the_quota_rounds_up(void **state) {
    put(*state, "proc/self/cgroup", "0::/pods/one\n");
    put(*state, "sys/fs/cgroup/pods/one/cpu.max", "max 100000\n");
    put(*state, "sys/fs/cgroup/pods/one/memory.max", "536870912\n");
    put(*state, "sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
    put(*state, "sys/fs/cgroup/pods/memory.max", "max\n");
    assert_int_equal(ld_cgroup_limits(*state).processors, 3);
    assert_int_equal(ld_cgroup_limits(*state).memory, 512 << 20);
}

static void a_container_under_version_1_sees_its_own_cgroup_at_the_top(void **state) {
    put(*state, "proc/self/cgroup", "5:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n");
    put(*state, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    put(*state, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put(*state, "sys/fs/cgroup/memory/memory.limit_in_bytes", "1073741824\n");
    assert_int_equal(ld_cgroup_limits(*state).processors, 1);
    assert_int_equal(ld_cgroup_limits(*state).memory, 1 << 30);
}

static void no_quota_is_no_limit(void **state) {
    assert_int_equal(ld_cgroup_limits(*state).memory, UINT64_MAX);
    put(*state, "proc/self/cgroup", "1:cpu:/\n");
    put(*state, "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    put(*state, "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    assert_int_equal(ld_cgroup_limits(*state).processors, UINT64_MAX);
}

#define WITH_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_ROOT(the_tightest_ancestor_counts_and_the_quota_rounds_up),
        WITH_ROOT(a_container_under_version_1_sees_its_own_cgroup_at_the_top),
        WITH_ROOT(no_quota_is_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
