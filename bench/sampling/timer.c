/* Times the contenders that are written in C, for sampling_bench.py.
 *
 *     sampling_timer SIMD FORMAT WIDTH ROW_COUNT SETTING...
 *
 * Standard input holds the rows, then one contender's name a line. Each line is answered with the
 * microseconds of processor time that a row took, in one pass over all of them. With SIMD alone it
 * prints the name of the kernel set that it would use. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "bench/sampling/contender.h"

#define HUGE_PAGE ((size_t)2 << 20)
#define WARMING_ROWS 4

static const struct {
    const char *name;
    const struct contender *contender;
} contenders[] = {
    {"read\n", &plain_read_contender},
    {"logitd\n", &logitd_contender},
    {"logitd_raw\n", &logitd_raw_contender},
#ifdef LOGITD_HAS_LLAMA
    {"llama_cpp\n", &llama_cpp_contender},
#endif
};

#define CONTENDER_COUNT (sizeof contenders / sizeof *contenders)

struct rows {
    char *bytes;
    size_t row_size;
    size_t count;
};

void give_up(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("error: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void *must_have(void *memory) {
    if (memory == NULL) {
        give_up("out of memory");
    }
    return memory;
}

static enum ld_simd simd_named(const char *name) {
    if (strcmp(name, "best") == 0) {
        return ld_simd_best();
    }
    for (enum ld_simd simd = 0; simd < LD_SIMD_COUNT; simd++) {
        if (strcmp(name, ld_simd_name(simd)) == 0 && ld_simd_supported(simd)) {
            return simd;
        }
    }
    give_up("this processor cannot run the %s kernels; its best are %s", name,
            ld_simd_name(ld_simd_best()));
}

static bool set_number(const char *setting, struct ld_parameters *parameters) {
    double value;
    bool known = false;
#define SET(name)                                                                                  \
    if (sscanf(setting, #name "=%lf", &value) == 1) {                                              \
        parameters->name = value;                                                                  \
        known = true;                                                                              \
    }
    LD_PLAIN_SETTINGS(SET)
    LD_OPTIONAL_SETTINGS(SET)
    SET(preset)
    return known;
}

/* A setting is NAME=NUMBER. `seen` and `bias` (TOKEN:NUMBER) add to the lists given. */
static void apply_setting(const char *setting, struct workload *workload, uint32_t *history,
                          struct ld_bias *biases) {
    struct ld_parameters *parameters = &workload->parameters;
    struct ld_bias *bias = &biases[parameters->bias_count];
    if (sscanf(setting, "seen=%u", &history[workload->history_length]) == 1) {
        workload->history_length++;
    } else if (sscanf(setting, "bias=%u:%f", &bias->token, &bias->value) == 2) {
        parameters->bias_count++;
    } else if (sscanf(setting, "logprobs=%u", &parameters->top_logprobs) == 1) {
        parameters->logprobs_at = LD_LOGPROBS_RAW;
    } else if (!set_number(setting, parameters)) {
        give_up("unknown setting %s", setting);
    }
}

/* The rows get huge pages where the system offers them, as large NumPy arrays do. */
static struct rows read_rows(size_t row_size, size_t count) {
    size_t size = (row_size * count / HUGE_PAGE + 1) * HUGE_PAGE;
    struct rows rows = {must_have(aligned_alloc(HUGE_PAGE, size)), row_size, count};
    madvise(rows.bytes, size, MADV_HUGEPAGE);
    if (count < WARMING_ROWS || fread(rows.bytes, row_size, count, stdin) != count) {
        give_up("too few rows");
    }
    return rows;
}

static double processor_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double time_pass(const struct contender *contender, const struct workload *workload,
                        struct rows rows) {
    void *state = contender->open(workload);
    /* The last rows, which have left the caches again by the time that they are timed. */
    for (size_t row = rows.count - WARMING_ROWS; row < rows.count; row++) {
        contender->sample(state, rows.bytes + row * rows.row_size);
    }
    double start = processor_microseconds();
    for (size_t row = 0; row < rows.count; row++) {
        contender->sample(state, rows.bytes + row * rows.row_size);
    }
    double elapsed = processor_microseconds() - start;
    contender->close(state);
    return elapsed / (double)rows.count;
}

static const struct contender *contender_named(const char *line) {
    for (size_t i = 0; i < CONTENDER_COUNT; i++) {
        if (strcmp(line, contenders[i].name) == 0) {
            return contenders[i].contender;
        }
    }
    give_up("no such contender in this build: %s", line);
}

int main(int argc, char **argv) {
    if (argc == 2) {
        puts(ld_simd_name(simd_named(argv[1])));
        return EXIT_SUCCESS;
    }
    if (argc < 5) {
        give_up("run this through scripts/bench sampling");
    }
    uint32_t *history = must_have(calloc((size_t)argc, sizeof *history));
    struct ld_bias *biases = must_have(calloc((size_t)argc, sizeof *biases));
    struct workload workload = {
        .simd = simd_named(argv[1]),
        .format = strcmp(argv[2], "bf16") == 0 ? LD_BF16 : LD_F32,
        .width = (uint32_t)strtoul(argv[3], NULL, 10),
        .parameters = ld_parameters_default(),
        .history = history,
    };
    workload.parameters.biases = biases;
    for (int i = 5; i < argc; i++) {
        apply_setting(argv[i], &workload, history, biases);
    }
    struct rows rows =
        read_rows(workload.width * ld_format_size(workload.format), strtoul(argv[4], NULL, 10));
    for (char line[32]; fgets(line, sizeof line, stdin) != NULL; fflush(stdout)) {
        printf("%f\n", time_pass(contender_named(line), &workload, rows));
    }
    free(rows.bytes);
    free(biases);
    free(history);
    return EXIT_SUCCESS;
}
