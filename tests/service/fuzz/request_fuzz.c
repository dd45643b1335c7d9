#include <stdlib.h>

#include "tests/service/driver.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!drive_request((struct ld_bytes){data, size})) {
        abort();
    }
    return 0;
}
