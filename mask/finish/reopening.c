#include "mask/finish/reopening.h"

/* The index after the first such byte from `at` on, or one past the piece's size. */
static size_t after(struct ld_bytes piece, size_t at, const char *bytes) {
    while (at < piece.size && !ld_byte_is_among(piece.data[at], bytes)) {
        at++;
    }
    return at + 1;
}

bool ld_piece_reopens(struct ld_bytes piece) {
    size_t after_string = after(piece, after(piece, 0, "\""), ",");
    return after(piece, after_string, "\"") < piece.size ||
           after(piece, after(piece, 0, ","), "0123456789") <= piece.size;
}
