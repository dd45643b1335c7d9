/* Debian builds Abseil, whose mutexes gRPC uses, to check for deadlocks at every lock. */
#pragma once

/* Turns that off for the whole process, if it has Abseil as a shared library. */
void ld_skip_deadlock_checks(void);
