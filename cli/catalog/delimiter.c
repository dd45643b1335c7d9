/* The delimiter is the one that sets the id's name apart in the header. Where there is no such
 * header, it is the first that most rows have. Commas and spaces come last, since they may also
 * part the tokens within a cell. */
#include "cli/catalog/delimiter.h"

#include <ctype.h>

#include "cli/catalog/names.h"

enum {
    SAMPLE_ROWS = 64
};

enum evidence {
    NONE,
    IN_MOST_ROWS,
    IN_HEADER,
};

static enum evidence weigh(struct ld_bytes text, uint8_t delimiter) {
    size_t rows = 0; /* that have a digit */
    size_t parted_rows = 0;
    struct {
        bool quoted, parted, has_digit, has_id;
    } line = {0};
    for (size_t i = 0, start = 0; i <= text.size && rows < SAMPLE_ROWS; i++) {
        uint8_t byte = i < text.size ? text.data[i] : '\n';
        bool ends_line = byte == '\n' || byte == '\r';
        line.quoted ^= byte == '"';
        line.has_digit |= isdigit(byte) != 0;
        if (ends_line || (byte == delimiter && !line.quoted)) {
            struct ld_bytes cell = {text.data + start, i - start};
            line.has_id |= ld_names_id(cell) || (!line.parted && ld_names_id_if_first(cell));
            line.parted |= !ends_line;
            start = i + 1;
        }
        /* Spaces would set apart the words of a title. */
        if (ends_line && line.has_id && line.parted && parted_rows == 0 && delimiter != ' ') {
            return IN_HEADER;
        }
        if (ends_line) {
            rows += line.has_digit;
            parted_rows += line.has_digit && line.parted;
            memset(&line, 0, sizeof line);
        }
    }
    return parted_rows > 0 && 2 * parted_rows >= rows ? IN_MOST_ROWS : NONE;
}

uint8_t ld_find_delimiter(struct ld_bytes text) {
    uint8_t best = ',';
    enum evidence most = NONE;
    for (const char *delimiter = "\t;|, "; *delimiter != '\0'; delimiter++) {
        enum evidence evidence = weigh(text, (uint8_t)*delimiter);
        if (evidence > most) {
            best = (uint8_t)*delimiter;
            most = evidence;
        }
    }
    return best;
}
