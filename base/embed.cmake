# Writes the bytes of the file INPUT to the C file OUTPUT, as the array NAME with NAME_size.
file(READ ${INPUT} hex HEX)
string(LENGTH "${hex}" digits)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE ${OUTPUT} "#include <stddef.h>
_Alignas(16) const unsigned char ${NAME}[] = {${bytes}0};
const size_t ${NAME}_size = ${digits} / 2;
")
