/* Both scripts match the words before the cursor, each followed by a space, against the commands'
 * names and the starts of those names. */
#include <stdio.h>

#include "cli/command.h"
#include "cli/manual/writers.h"
#include "cli/program.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

enum value {
    NOTHING,
    ANYTHING,
    A_CHOICE,
    A_FILE,
    A_FOLDER,
};

static enum value value_of(const struct ld_flag *flag) {
    const char *placeholder = flag->placeholder;
    if (placeholder == NULL) {
        return NOTHING;
    }
    if (placeholder[strspn(placeholder, WORD_CHARACTERS "|")] == '\0') {
        return A_CHOICE;
    }
    if (strcmp(placeholder, "FOLDER") == 0) {
        return A_FOLDER;
    }
    return strcmp(placeholder, "FILE") == 0 || strstr(placeholder, "PATH") != NULL ? A_FILE
                                                                                   : ANYTHING;
}

static void write_choices(const struct ld_flag *flag) {
    for (const char *letter = flag->placeholder; *letter != '\0'; letter++) {
        putchar(*letter == '|' ? ' ' : *letter);
    }
}

/* After the words before it, each word of a command's name is one of the shell's $choices. */
static void write_names(void) {
    puts("    [[ -n $before ]] || choices+=(--help --version)");
    for (size_t i = 0; ld_commands[i] != NULL; i++) {
        const char *name = ld_commands[i]->name;
        for (const char *word = name; *word != '\0'; word += *word == ' ') {
            int size = (int)strcspn(word, " ");
            printf("    [[ $before != '%.*s' ]] || choices+=(%.*s)\n", (int)(word - name), name,
                   size, word);
            word += size;
        }
    }
}

static void write_bash_command(const struct ld_command *command) {
    printf("    '%s '*)\n", command->name);
    for (const struct ld_flag *flag = command->flags; flag->name != NULL; flag++) {
        if (value_of(flag) == NOTHING) {
            /* After a switch comes another flag, if the word starts with a dash, or an operand. */
            printf("        [[ $flag != --%s ]] || { flag=${words[-1]::1}; flag=${flag#[!-]}; }\n",
                   flag->name);
        }
    }
    puts("        case $flag in");
    for (const struct ld_flag *flag = command->flags; flag->name != NULL; flag++) {
        enum value value = value_of(flag);
        if (value == A_CHOICE) {
            printf("        --%s) choices=(", flag->name);
            write_choices(flag);
            puts(") ;;");
        } else if (value == A_FILE || value == A_FOLDER) {
            printf("        --%s) compopt -o %s ;;\n", flag->name,
                   value == A_FILE ? "default" : "dirnames");
        }
    }
    fputs(command->operands == 0 ? "        ''|-)"
                                 : "        '') compopt -o default ;;\n        -)",
          stdout);
    fputs(" choices=(--help", stdout);
    for (const struct ld_flag *flag = command->flags; flag->name != NULL; flag++) {
        printf(" --%s", flag->name);
    }
    puts(") ;;\n        esac ;;");
}

void ld_write_bash_completion(void) {
    puts("# Completion of logitd for bash.\n"
         "_logitd() {\n"
         "    # $flag is the one whose value is being typed, or - if a flag itself is.\n"
         "    local before='' flag='' word words choices=()\n"
         "    # COMP_WORDS is also split at = and :. The dot keeps an empty last word.\n"
         "    read -ra words <<<\"${COMP_LINE:0:COMP_POINT}.\"\n"
         "    for word in \"${words[@]:1:${#words[@]}-2}\"; do before+=\"$word \"; done\n"
         "    if [[ ${words[-2]} == --* && ${words[-2]} != *=* ]]; then\n"
         "        flag=${words[-2]}\n"
         "    elif [[ ${words[-1]} == --*=* ]]; then\n"
         "        flag=${words[-1]%%=*}\n"
         "    elif [[ ${words[-1]} == -* ]]; then\n"
         "        flag=-\n"
         "    fi");
    write_names();
    puts("    case $before in");
    for (size_t i = 0; ld_commands[i] != NULL; i++) {
        write_bash_command(ld_commands[i]);
    }
    puts("    esac\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"${choices[*]}\" -- \"$2\")\n"
         "}\n"
         "complete -F _logitd logitd");
}

/* The first sentence, as it must be spelt inside single quotes and the brackets of _arguments. */
static void write_zsh_summary(const char *help) {
    for (; *help != '\0' && !(*help == '.' && (help[1] == ' ' || help[1] == '\0')); help++) {
        if (*help == '\'') {
            fputs("'\\''", stdout);
        } else {
            printf("%s%c", strchr("[]\\", *help) == NULL ? "" : "\\", *help);
        }
    }
}

static void write_zsh_value(const struct ld_flag *flag) {
    enum value value = value_of(flag);
    printf(":%s:", flag->name);
    if (value == A_CHOICE) {
        putchar('(');
        write_choices(flag);
        putchar(')');
    } else {
        fputs(value == A_FILE ? "_files" : value == A_FOLDER ? "_files -/" : " ", stdout);
    }
}

static void write_zsh_command(const struct ld_command *command) {
    int words = strchr(command->name, ' ') == NULL ? 1 : 2;
    printf("    '%s '*)\n        shift %d words\n        ((CURRENT -= %d))\n"
           "        _arguments '(- *)--help[Describes the flags]'",
           command->name, words, words);
    for (const struct ld_flag *flag = command->flags; flag->name != NULL; flag++) {
        bool has_value = value_of(flag) != NOTHING;
        printf(" \\\n            '%s--%s%s[", flag->repeats ? "*" : "", flag->name,
               has_value ? "=" : "");
        write_zsh_summary(flag->help);
        putchar(']');
        if (has_value) {
            write_zsh_value(flag);
        }
        putchar('\'');
    }
    for (size_t i = 0; i < command->operands; i++) {
        fputs(" \\\n            '", stdout);
        write_zsh_value(&command->flags[i]);
        putchar('\'');
    }
    puts(" ;;");
}

void ld_write_zsh_completion(void) {
    puts("#compdef logitd\n"
         "_logitd() {\n"
         "    local before='' word choices=()\n"
         "    for word in $words[2,CURRENT-1]; do before+=\"$word \"; done");
    write_names();
    puts("    case $before in");
    for (size_t i = 0; ld_commands[i] != NULL; i++) {
        write_zsh_command(ld_commands[i]);
    }
    puts("    *) compadd -a choices ;;\n"
         "    esac\n"
         "}\n"
         "_logitd \"$@\"");
}
