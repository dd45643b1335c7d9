#include <openssl/crypto.h>
#include <stdio.h>

#include "cli/abseil.h"
#include "cli/program.h"

/* How many arguments spell the command's name, or 0 if they do not. */
static int count_words(const struct ld_command *command, int argc, char **argv) {
    const char *rest = command->name;
    for (int word = 1; word < argc; word++) {
        size_t size = strcspn(rest, " ");
        if (strlen(argv[word]) != size || strncmp(argv[word], rest, size) != 0) {
            return 0;
        }
        if (rest[size] == '\0') {
            return word;
        }
        rest += size + 1;
    }
    return 0;
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        ld_help_program(stderr);
        return LD_EXIT_USAGE;
    }
    for (size_t i = 0; ld_commands[i] != NULL; i++) {
        int words = count_words(ld_commands[i], argc, argv);
        if (words > 0) {
            ld_skip_deadlock_checks();
            /* gRPC's threads can outlast its shutdown, so OpenSSL is not freed at exit. */
            OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
            return (int)ld_commands[i]->run(argc - words, argv + words);
        }
    }
    bool is_group = strcmp(argv[1], "catalog") == 0;
    if (asks_for_help(argv[argc > 2 && is_group ? 2 : 1])) {
        ld_help_program(stdout);
        return LD_EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("logitd " LD_VERSION);
        return LD_EXIT_SUCCESS;
    }
    if (is_group) {
        fputs("logitd: catalog is followed by build or info; see logitd --help\n", stderr);
        return LD_EXIT_USAGE;
    }
    fprintf(stderr, "logitd: %s is not a command; see logitd --help\n",
            ld_quote(ld_bytes_of(argv[1])).text);
    return LD_EXIT_USAGE;
}
