#include "cli/load/npy.h"

#include <ctype.h>
#include <stdlib.h>

#include "mask/vocabulary/vocabulary.h"
#include "sampling/number.h"

enum {
    MAGIC_SIZE = 6,
    LENGTH_OFFSET = 8, /* after the magic and the version */
    MAX_HEADER_SIZE = 4096,
};

/* Copies the header, a Python dictionary, and leaves the values in `file`. */
static bool take_header(struct ld_bytes *file, char *header) {
    uint32_t size = 0;
    if (file->size < LENGTH_OFFSET + sizeof size ||
        memcmp(file->data, "\x93NUMPY", MAGIC_SIZE) != 0) {
        return false;
    }
    size_t length_size = file->data[MAGIC_SIZE] == 1 ? 2 : 4;
    size_t start = LENGTH_OFFSET + length_size;
    memcpy(&size, file->data + LENGTH_OFFSET, length_size);
    if (size >= MAX_HEADER_SIZE || size > file->size - start) {
        return false;
    }
    memcpy(header, file->data + start, size);
    header[size] = '\0';
    *file = (struct ld_bytes){file->data + start + size, file->size - start - size};
    return true;
}

static size_t value_size_in(const char *header) {
    return strstr(header, "'<f2'") != NULL   ? 2
           : strstr(header, "'<f4'") != NULL ? 4
           : strstr(header, "'<f8'") != NULL ? 8
                                             : 0;
}

/* Returns the number of values, or SIZE_MAX if that overflows. */
static size_t read_shape(const char *header, size_t *width) {
    size_t total = 1;
    *width = 0;
    const char *tuple = strchr(header, '(');
    for (const char *at = tuple == NULL ? "" : tuple + 1; isdigit((unsigned char)*at);) {
        char *end;
        *width = strtoull(at, &end, 10);
        if (__builtin_mul_overflow(total, *width, &total)) {
            return SIZE_MAX;
        }
        at = end + strspn(end, ", ");
    }
    return total;
}

bool ld_npy_parse(struct ld_bytes file, struct ld_npy *array, struct ld_error *error) {
    char header[MAX_HEADER_SIZE];
    if (!take_header(&file, header)) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "expected a .npy file, as numpy.save writes");
    }
    *array = (struct ld_npy){.values = file.data, .value_size = value_size_in(header)};
    if (array->value_size == 0 || strstr(header, "'fortran_order': False") == NULL) {
        return LD_FAIL(error, LD_UNSUPPORTED,
                       "expected little-endian floats in C order, as "
                       "numpy.ascontiguousarray(logits, 'float32') gives");
    }
    size_t total = read_shape(header, &array->width);
    if (total == 0 || array->width == 0 || array->width > LD_MAX_VOCABULARY_SIZE) {
        return LD_FAIL(error, LD_INVALID_ARGUMENT, "expected at least one row of 1 to %u values",
                       LD_MAX_VOCABULARY_SIZE);
    }
    array->count = total / array->width;
    return (file.size % array->value_size == 0 && file.size / array->value_size == total) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "its shape has %zu values of %zu bytes, but %zu bytes follow", total,
                   array->value_size, file.size);
}

float ld_npy_value(const struct ld_npy *array, size_t index) {
    union {
        uint16_t half;
        float single;
        double wide;
    } value;
    const uint8_t *bytes = array->values + index * array->value_size;
    switch (array->value_size) {
    case sizeof value.half:
        memcpy(&value.half, bytes, sizeof value.half);
        return ld_f16_value(value.half);
    case sizeof value.single:
        memcpy(&value.single, bytes, sizeof value.single);
        return value.single;
    default:
        memcpy(&value.wide, bytes, sizeof value.wide);
        return (float)value.wide;
    }
}
