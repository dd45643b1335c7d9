/* The terminals that "%import common" offers. */
#include "mask/lark/reader.h"

#define SIGN "[+-]?"
#define DECIMAL "([0-9]+\\.[0-9]*|\\.[0-9]+)"
#define EXPONENT "([eE]" SIGN "[0-9]+)"
#define FLOAT "([0-9]+" EXPONENT "|" DECIMAL EXPONENT "?)"
#define NUMBER "([0-9]+|" DECIMAL ")" EXPONENT "?"

const char *ld_lark_common_pattern(struct ld_bytes name) {
    static const char *const terminals[][2] = {
        {"DIGIT", "[0-9]"},
        {"HEXDIGIT", "[0-9a-fA-F]"},
        {"INT", "[0-9]+"},
        {"SIGNED_INT", SIGN "[0-9]+"},
        {"DECIMAL", DECIMAL},
        {"_EXP", EXPONENT},
        {"FLOAT", FLOAT},
        {"SIGNED_FLOAT", SIGN FLOAT},
        {"NUMBER", NUMBER},
        {"SIGNED_NUMBER", SIGN NUMBER},
        {"ESCAPED_STRING", "\"([^\"\\\\\\n]|\\\\.)*\""},
        {"LCASE_LETTER", "[a-z]"},
        {"UCASE_LETTER", "[A-Z]"},
        {"LETTER", "[a-zA-Z]"},
        {"WORD", "[a-zA-Z]+"},
        {"CNAME", "[a-zA-Z_][a-zA-Z_0-9]*"},
        {"WS_INLINE", "[ \\t]+"},
        {"WS", "[ \\t\\f\\r\\n]+"},
        {"CR", "\\r"},
        {"LF", "\\n"},
        {"NEWLINE", "(\\r?\\n)+"},
        {"SH_COMMENT", "#.*"},
        {"CPP_COMMENT", "//.*"},
        {"SQL_COMMENT", "--.*"},
        {"C_COMMENT", "/\\*([^*]|\\*+[^*/])*\\*+/"},
    };
    for (size_t i = 0; i < LD_COUNT_OF(terminals); i++) {
        if (ld_bytes_is(name, terminals[i][0])) {
            return terminals[i][1];
        }
    }
    return NULL;
}
