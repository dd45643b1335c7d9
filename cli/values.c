#include "cli/values.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"

/* Returns what follows the digits, or NULL if there are none or too many. */
static const char *read_digits(const char *text, uint64_t *number) {
    const char *digit = text;
    for (*number = 0; isdigit((unsigned char)*digit); digit++) {
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *digit - '0', number)) {
            return NULL;
        }
    }
    return digit == text ? NULL : digit;
}

bool ld_parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                     struct ld_error *error) {
    const char *rest = read_digits(text, number);
    return (rest != NULL && *rest == '\0' && *number >= least && *number <= most) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "expected a whole number from %" PRIu64 " to %" PRIu64, least, most);
}

bool ld_parse_size(const char *text, uint64_t least, uint64_t most, uint64_t *size,
                   struct ld_error *error) {
    static const char *const units[] = {"", "KiB", "MiB", "GiB"};
    const char *unit = read_digits(text, size);
    for (unsigned i = 0; unit != NULL && i < LD_COUNT_OF(units); i++) {
        unsigned shift = 10 * i;
        if (strcmp(unit, units[i]) == 0 && *size <= most >> shift && *size << shift >= least) {
            *size <<= shift;
            return true;
        }
    }
    return LD_FAIL(error, LD_INVALID_ARGUMENT,
                   "expected a size from %" PRIu64 " to %" PRIu64
                   " bytes, as a number alone or with KiB, MiB or GiB",
                   least, most);
}

bool ld_parse_real(const char *text, double least, double most, double *number,
                   struct ld_error *error) {
    char *rest;
    *number = strtod(text, &rest);
    return (rest != text && *rest == '\0' && *number >= least && *number <= most) ||
           LD_FAIL(error, LD_INVALID_ARGUMENT, "expected a number from %.10g to %.10g", least,
                   most);
}

bool ld_parse_word(const char *text, const char *const *words, size_t count, size_t *index,
                   struct ld_error *error) {
    char list[LD_MESSAGE_SIZE] = "";
    for (*index = 0; *index < count; ++*index) {
        if (strcmp(text, words[*index]) == 0) {
            return true;
        }
        const char *separator = *index == 0 ? "" : *index + 1 == count ? " or " : ", ";
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", separator, words[*index]);
    }
    return LD_FAIL(error, LD_INVALID_ARGUMENT, "expected %s", list);
}

bool ld_parse_switch(const char *text, bool *is_on, struct ld_error *error) {
    static const char *const words[] = {"true", "false", "yes", "no", "1", "0"};
    size_t index;
    bool parsed = ld_parse_word(text, words, sizeof words / sizeof *words, &index, error);
    *is_on = parsed && index % 2 == 0;
    return parsed;
}
