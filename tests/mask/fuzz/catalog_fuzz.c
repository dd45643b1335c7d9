/* Any file is refused, or can be walked without a dead end. */
#include "tests/mask/catalog/walk.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    forge_and_walk((struct ld_bytes){data, size});
    return 0;
}
