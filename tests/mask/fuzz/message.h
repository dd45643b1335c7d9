/* What every fuzzer asks of the message with which its input is refused. */
#pragma once

#include <string.h>

#include "base/utf8.h"

static inline bool is_one_line(const char *message) {
    return message[0] != '\0' && strchr(message, '\n') == NULL &&
           ld_utf8_valid_prefix(ld_bytes_of(message)) == strlen(message);
}
