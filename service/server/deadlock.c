#include "service/server/deadlock.h"

#include <absl/base/options.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define TEXT_OF(words) #words
#define EXPANDED_TEXT_OF(macro) TEXT_OF(macro)

/* The switch has no C name: it is absl::SetMutexDeadlockDetectionMode, in a namespace that each
 * build of Abseil chooses. */
void ld_skip_deadlock_checks(void) {
    enum {
        IGNORE
    };
    const char *release = EXPANDED_TEXT_OF(ABSL_OPTION_INLINE_NAMESPACE_NAME);
    char name[128];
    snprintf(name, sizeof name,
             "_ZN4absl%zu%s29SetMutexDeadlockDetectionModeENS0_15OnDeadlockCycleE", strlen(release),
             release);
    void *symbol = dlsym(RTLD_DEFAULT, name);
    if (symbol != NULL) {
        void (*set_mode)(int);
        memcpy(&set_mode, &symbol, sizeof set_mode);
        set_mode(IGNORE);
    }
}
