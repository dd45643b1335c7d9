#include "cli/load/rows.h"

#include <fcntl.h>
#include <math.h>

#include "base/file.h"
#include "cli/load/npy.h"
#include "cli/load/random.h"
#include "sampling/number.h"

enum {
    /* Made-up rows are more than a processor's caches hold, as a real model's are new to them. */
    INVENTED_SIZE = 64 << 20,
    MAX_INVENTED_ROWS = 1024,
    TOP_LOGIT = 20,
    BISECTIONS = 12,
};

#define MAX_FILE_SIZE ((size_t)4 << 30)

/* Drops `count` bits, to the nearest and ties to even. */
static uint32_t round_off(uint32_t bits, unsigned count) {
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

static uint16_t to_bf16(float value) {
    return isnan(value) ? 0x7FC0 : (uint16_t)round_off(ld_float_bits(value), 16);
}

static uint16_t to_f16(float value) {
    const uint32_t infinity = 0x7C00;
    uint32_t magnitude = round_off(ld_float_bits(fabsf(value) * 0x1p-112F), 13);
    uint32_t sign = ld_float_bits(value) >> 16 & 0x8000;
    return isnan(value) ? 0x7E00 : (uint16_t)(sign | (magnitude < infinity ? magnitude : infinity));
}

static void store(struct ld_rows *rows, size_t index, float value) {
    if (rows->format == LOGITD_F32) {
        memcpy(rows->bytes + index * sizeof value, &value, sizeof value);
    } else {
        uint16_t half = rows->format == LOGITD_F16 ? to_f16(value) : to_bf16(value);
        memcpy(rows->bytes + index * sizeof half, &half, sizeof half);
    }
}

static bool allocate(struct ld_rows *rows, struct ld_error *error) {
    rows->bytes = calloc(rows->count, ld_rows_row_size(rows));
    return rows->bytes != NULL || ld_out_of_memory(error);
}

/* The exponent of Zipf's law at which the first `nucleus` ranks hold 95% of the mass. */
static float steepness_for(uint32_t width, uint32_t nucleus) {
    float flattest = 0;
    float steepest = 8;
    for (int i = 0; i < BISECTIONS; i++) {
        float steepness = (flattest + steepest) / 2;
        double mass[2] = {0};
        for (uint32_t rank = 1; rank <= width; rank++) {
            mass[rank > nucleus] += powf((float)rank, -steepness);
        }
        *(mass[0] < 0.95 * (mass[0] + mass[1]) ? &flattest : &steepest) = steepness;
    }
    return steepest;
}

/* Shuffles `shape` as it goes. */
static void invent_row(struct ld_rows *rows, size_t row, float *shape, uint64_t *random) {
    for (uint32_t left = (uint32_t)rows->width; left > 0; left--) {
        float *chosen = &shape[ld_load_random_below(random, left)];
        float value = *chosen;
        *chosen = shape[left - 1];
        shape[left - 1] = value;
        store(rows, row * rows->width + left - 1, value + ld_load_random_signed(random));
    }
}

bool ld_rows_invent(struct ld_rows *rows, uint32_t width, uint32_t nucleus, uint64_t seed,
                    struct ld_error *error) {
    rows->width = width;
    rows->count = INVENTED_SIZE / ld_rows_row_size(rows);
    rows->count = rows->count < MAX_INVENTED_ROWS ? rows->count : MAX_INVENTED_ROWS;
    float *shape = calloc(width, sizeof *shape);
    if (shape == NULL || !allocate(rows, error)) {
        free(shape);
        return ld_out_of_memory(error);
    }
    float steepness = steepness_for(width, nucleus);
    for (uint32_t i = 0; i < width; i++) {
        shape[i] = TOP_LOGIT - steepness * logf((float)(i + 1));
    }
    for (size_t row = 0; row < rows->count; row++) {
        invent_row(rows, row, shape, &seed);
    }
    free(shape);
    return true;
}

static bool convert(struct ld_rows *rows, const struct ld_npy *array, struct ld_error *error) {
    rows->width = array->width;
    rows->count = array->count;
    if (!allocate(rows, error)) {
        return false;
    }
    for (size_t i = 0; i < rows->count * rows->width; i++) {
        store(rows, i, ld_npy_value(array, i));
    }
    return true;
}

bool ld_rows_read(struct ld_rows *rows, const char *path, struct ld_error *error) {
    ld_buffer file = {0};
    struct ld_npy array;
    bool read = ld_file_read(AT_FDCWD, path, MAX_FILE_SIZE, &file, error) &&
                ld_npy_parse((struct ld_bytes){file.items, file.count}, &array, error) &&
                convert(rows, &array, error);
    free(file.items);
    if (!read) {
        ld_error_prefix(error, "--logits %s", ld_quote(ld_bytes_of(path)).text);
    }
    return read;
}
