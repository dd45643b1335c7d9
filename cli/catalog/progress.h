/* A progress bar on standard error. It draws nothing unless that is a terminal. */
#pragma once

#include <stddef.h>

/* `done` is from 0 to 1. */
void ld_progress_show(const char *stage, double done, size_t items);
void ld_progress_clear(void);
