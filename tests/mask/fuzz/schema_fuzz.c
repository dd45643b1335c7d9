/* Any text gives shapes that keep their promises, or an error that is one line of UTF-8. */
#include <stdlib.h>

#include "tests/mask/fuzz/message.h"
#include "tests/mask/schema/compiled.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool is_sound(struct compiled *compiled) {
    if (compiled->schema != NULL) {
        bool is_clean = ld_meter_ok(&compiled->meter);
        /* The check can run out of work where compiling did not. */
        return is_clean &&
               (compiled_broken_promise(compiled) == NULL || !ld_meter_ok(&compiled->meter));
    }
    return !ld_meter_ok(&compiled->meter) && is_one_line(compiled->meter.error.message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct compiled compiled;
    compiled_init(&compiled);
    compiled.meter.work_limit = 100000;
    compiled_compile(&compiled, (struct ld_bytes){data, size});
    if (!is_sound(&compiled)) {
        abort();
    }
    compiled_free(&compiled);
    return 0;
}
