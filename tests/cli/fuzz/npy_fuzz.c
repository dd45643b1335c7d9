/* Every value of an array that is accepted must lie within its file. */
#include "cli/load/npy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct ld_npy array;
    struct ld_error error;
    if (ld_npy_parse((struct ld_bytes){data, size}, &array, &error)) {
        for (size_t i = 0; i < array.count * array.width; i++) {
            ld_npy_value(&array, i);
        }
    }
    return 0;
}
