#include "cli/catalog/progress.h"

#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

void ld_progress_show(const char *stage, double done, size_t items) {
    static const char full[] = "##############################";
    int width = sizeof full - 1;
    if (isatty(STDERR_FILENO)) {
        fprintf(stderr, ERASE_LINE "%-8s [%-*.*s] %3.0f%%  %zu items", stage, width,
                (int)(done * width), full, 100 * done, items);
    }
}

void ld_progress_clear(void) {
    if (isatty(STDERR_FILENO)) {
        fputs(ERASE_LINE, stderr);
    }
}
