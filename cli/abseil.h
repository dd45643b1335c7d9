/* gRPC uses Abseil's mutexes, which Debian builds to look for deadlocks at every lock. */
#pragma once

/* Turns that off for the whole process. */
void ld_skip_deadlock_checks(void);
