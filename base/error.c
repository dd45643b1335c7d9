#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"

/* A message that was cut to fit may end inside a character. */
static void drop_partial_character(char *message) {
    message[ld_utf8_valid_prefix(ld_bytes_of(message))] = '\0';
}

void ld_error_set(struct ld_error *error, enum ld_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->code = code;
    drop_partial_character(error->message);
}

void ld_error_prefix(struct ld_error *error, const char *format, ...) {
    char place[LD_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    struct ld_error cause = *error;
    ld_error_set(error, cause.code, "%s: %s", place, cause.message);
}

static bool is_plain(uint32_t character) {
    bool control = character < 0x20 || (character >= 0x7F && character < 0xA0);
    bool breaks_line = character == 0x2028 || character == 0x2029;
    return !control && !breaks_line && character != '"' && character != '\\';
}

static size_t escape(uint8_t byte, char *out) {
    static const char named[] = "\"\\\n\r\t";
    const char *name = byte == 0 ? NULL : strchr(named, byte);
    if (name != NULL) {
        return (size_t)sprintf(out, "\\%c", "\"\\nrt"[name - named]);
    }
    return (size_t)sprintf(out, "\\x%02X", byte);
}

struct ld_quoted ld_quote(struct ld_bytes bytes) {
    struct ld_quoted quoted = {"\""};
    const size_t room = sizeof quoted.text - sizeof "\\xFF...\"";
    size_t read = 0;
    size_t written = 1;
    while (read < bytes.size && written < room) {
        struct ld_utf8 next = ld_utf8_decode(bytes.data + read, bytes.size - read);
        if (next.status == LD_UTF8_WHOLE && is_plain(next.character)) {
            memcpy(quoted.text + written, bytes.data + read, next.size);
            written += next.size;
            read += next.size;
        } else {
            written += escape(bytes.data[read++], quoted.text + written);
        }
    }
    snprintf(quoted.text + written, sizeof quoted.text - written, "%s\"",
             read < bytes.size ? "..." : "");
    return quoted;
}
