/* JSON's escapes of two bytes, such as \n. */
#pragma once

#include <stdint.h>
#include <string.h>

#define LD_ESCAPE_LETTERS "\"\\/bfnrt"
#define LD_ESCAPED_CHARACTERS "\"\\/\b\f\n\r\t"

static inline uint8_t ld_counterpart(uint32_t character, const char *from, const char *to) {
    const char *found = character <= INT8_MAX ? strchr(from, (int)character) : NULL;
    return found == NULL ? 0 : (uint8_t)to[found - from];
}

/* What a letter stands for after a backslash, or 0. */
static inline uint8_t ld_escaped_by(uint8_t letter) {
    return ld_counterpart(letter, LD_ESCAPE_LETTERS, LD_ESCAPED_CHARACTERS);
}

/* The letter that stands for a character, or 0. */
static inline uint8_t ld_escape_letter(uint32_t character) {
    return ld_counterpart(character, LD_ESCAPED_CHARACTERS, LD_ESCAPE_LETTERS);
}
