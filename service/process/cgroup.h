/* The limits of the container or systemd unit that the process runs in, under cgroups 1 or 2. */
#pragma once

#include <stdint.h>

/* Each is the tightest of the cgroup's and its ancestors', or UINT64_MAX where there is none. */
struct ld_cgroup_limits {
    uint64_t processors; /* the quota, rounded up */
    uint64_t memory;
};

/* `root` holds proc/ and sys/; it is "" for the real ones. */
struct ld_cgroup_limits ld_cgroup_limits(const char *root);
