/* Run by the build, to write the man page and the completions. */
#include <stdio.h>

#include "base/array.h"
#include "cli/manual/writers.h"

int main(int argc, char **argv) {
    void (*const writers[])(void) = {ld_write_man_page, ld_write_bash_completion,
                                     ld_write_zsh_completion};
    if ((size_t)argc != 1 + LD_COUNT_OF(writers)) {
        fputs("usage: generate_manual MAN_FILE BASH_FILE ZSH_FILE\n", stderr);
        return 2;
    }
    for (int i = 1; i < argc; i++) {
        if (freopen(argv[i], "w", stdout) == NULL) {
            perror(argv[i]);
            return 1;
        }
        writers[i - 1]();
        if (fflush(stdout) != 0 || ferror(stdout)) {
            perror(argv[i]);
            return 1;
        }
    }
    return 0;
}
