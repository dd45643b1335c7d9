/* In C++, since Abseil has no interface for C. */
#include <absl/synchronization/mutex.h>

extern "C" {
#include "cli/abseil.h"
}

void ld_skip_deadlock_checks(void) {
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}
