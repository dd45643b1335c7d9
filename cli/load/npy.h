/* An array of floats as numpy.save writes it. Its last axis is a row. */
#pragma once

#include "base/error.h"

struct ld_npy {
    const uint8_t *values; /* in the file's bytes */
    size_t value_size;
    size_t width;
    size_t count; /* of rows */
};

bool ld_npy_parse(struct ld_bytes file, struct ld_npy *array, struct ld_error *error);
float ld_npy_value(const struct ld_npy *array, size_t index);
