/* The log: one line on standard error for each event, as text or as JSON. Any thread may write.
 *
 * It never holds prompts, tokens or constraints. Text from outside goes in a field, which is quoted
 * or escaped, and never in the message. */
#pragma once

#include <stdbool.h>

enum ld_level {
    LD_DEBUG,
    LD_INFO,
    LD_WARNING,
    LD_ERROR,
    LD_LEVEL_COUNT,
};

extern const char *const ld_level_names[LD_LEVEL_COUNT];

struct ld_log_field {
    const char *name;
    const char *value;
};

/* Call before any thread starts. At first it is text, from LD_INFO up. */
void ld_journal_configure(bool json, enum ld_level least);

/* `fields` may be NULL, or ends with an entry of zeros. */
__attribute__((format(printf, 3, 4))) void
ld_journal(enum ld_level level, const struct ld_log_field *fields, const char *format, ...);

#define LD_FIELDS(...) ((const struct ld_log_field[]){__VA_ARGS__, {0}})

/* For an event that peers can cause at will: false once there have been 10 in this second. */
bool ld_journal_has_room(enum ld_level level);
