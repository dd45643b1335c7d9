#include "service/process/cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct numbers {
    uint64_t first;
    uint64_t second;
};

/* A missing file, "max" and -1 all give 0. */
static struct numbers read_numbers(const char *folder, const char *name) {
    char path[PATH_MAX + 32];
    char line[64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    struct numbers numbers = {0};
    if (file == NULL) {
        return numbers;
    }
    if (fgets(line, sizeof line, file) != NULL && line[0] != '-') {
        char *rest;
        numbers.first = strtoull(line, &rest, 10);
        numbers.second = strtoull(rest, NULL, 10);
    }
    fclose(file);
    return numbers;
}

static void tighten(uint64_t *limit, uint64_t amount, uint64_t unit) {
    if (amount > 0 && unit > 0 && (amount - 1) / unit + 1 < *limit) {
        *limit = (amount - 1) / unit + 1;
    }
}

static void read_folder(const char *folder, struct ld_cgroup_limits *limits) {
    struct numbers quota = read_numbers(folder, "cpu.max");
    tighten(&limits->processors, quota.first, quota.second);
    tighten(&limits->processors, read_numbers(folder, "cpu.cfs_quota_us").first,
            read_numbers(folder, "cpu.cfs_period_us").first);
    tighten(&limits->memory, read_numbers(folder, "memory.max").first, 1);
    tighten(&limits->memory, read_numbers(folder, "memory.limit_in_bytes").first, 1);
}

/* A line is ID:CONTROLLERS:PATH. A container may have only the end of that path mounted, at the
 * top, which the walk upward reaches too. */
static void read_hierarchy(const char *root, char *line, struct ld_cgroup_limits *limits) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    const char *path = strsep(&line, "\n");
    if (path == NULL) {
        return;
    }
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s", root, controllers);
    char *top = folder + strlen(folder);
    snprintf(top, sizeof folder - (size_t)(top - folder), "%s/", path);
    for (char *slash; (slash = strrchr(top, '/')) != NULL;) {
        *slash = '\0';
        read_folder(folder, limits);
    }
}

struct ld_cgroup_limits ld_cgroup_limits(const char *root) {
    struct ld_cgroup_limits limits = {UINT64_MAX, UINT64_MAX};
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    if (file != NULL) {
        while (fgets(line, sizeof line, file) != NULL) {
            read_hierarchy(root, line, &limits);
        }
        fclose(file);
    }
    return limits;
}
