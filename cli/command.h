/* A subcommand and its flags. The help, the man page and the completions all come from these. */
#pragma once

#include "base/error.h"

enum ld_exit {
    LD_EXIT_SUCCESS,
    LD_EXIT_FAILURE, /* the command ran, and the outcome is bad */
    LD_EXIT_USAGE,   /* it could not be carried out as given */
};

struct ld_flag {
    const char *name;
    /* Stands for its value. Shells complete FILE, FOLDER, PATH, and lower-case words between bars.
     * NULL makes it a switch, which stands alone for "true"; ld_parse_switch reads that. */
    const char *placeholder;
    const char *help; /* wrapped where it is shown */
    bool repeats;     /* and then its variable holds values separated by semicolons */
    /* The value lasts as long as the process. */
    bool (*take)(void *settings, const char *value, struct ld_error *error);
};

struct ld_command {
    const char *name; /* one word, or two */
    const char *summary;
    const char *description;
    /* Followed by SOME_NAME, it is the variable of the flag --some-name. No two commands share one,
     * since flags of the same name differ: the service's certificate is not a client's. */
    const char *variable_prefix;
    const struct ld_flag *flags; /* ends with an entry of zeros */
    size_t operands; /* the first so many flags are required, and may be given as bare values */
    /* argv[0] is the last word of the command's name. */
    enum ld_exit (*run)(int argc, char **argv);
};

extern const struct ld_command ld_serve_command;
extern const struct ld_command ld_check_command;
extern const struct ld_command ld_load_command;

/* Gives each flag's values to its `take`, from the command line or else the environment. Returns
 * false when the command should exit with `*status`, having printed the help or the fault. */
bool ld_command_parse(const struct ld_command *command, int argc, char **argv, void *settings,
                      enum ld_exit *status);

/* Prints the error, and returns `status`. */
enum ld_exit ld_command_fail(const struct ld_error *error, enum ld_exit status);
