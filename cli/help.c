#include "cli/help.h"

#include <ctype.h>
#include <stdio.h>

enum {
    LINE_WIDTH = 80,
    FLAG_INDENT = 6,
};

struct ld_variable_name ld_variable_of(const struct ld_command *command,
                                       const struct ld_flag *flag) {
    struct ld_variable_name name;
    snprintf(name.text, sizeof name.text, "%s%s", command->variable_prefix, flag->name);
    for (char *letter = name.text; *letter != '\0'; letter++) {
        *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));
    }
    return name;
}

/* Breaks lines at spaces, and where the text does. */
static void print_wrapped(const char *text, int indent) {
    while (*text != '\0') {
        size_t size = strcspn(text, " \n");
        while (text[size] == ' ') {
            size_t longer = size + 1 + strcspn(text + size + 1, " \n");
            if (longer > (size_t)(LINE_WIDTH - indent)) {
                break;
            }
            size = longer;
        }
        printf("%*s%.*s\n", indent, "", (int)size, text);
        text += size + (text[size] != '\0');
    }
}

void ld_help_command(const struct ld_command *command) {
    printf("Usage: logitd %s", command->name);
    for (size_t i = 0; i < command->operands; i++) {
        printf(" [--%s] %s", command->flags[i].name, command->flags[i].placeholder);
    }
    puts(" [FLAG...]\n");
    print_wrapped(command->description, 0);
    putchar('\n');
    const struct ld_flag *first = command->flags;
    if (first->name == NULL) {
        return;
    }
    bool some_repeat = false;
    for (const struct ld_flag *flag = first; flag->name != NULL; flag++) {
        if (flag->placeholder == NULL) {
            printf("  --%s\n", flag->name);
        } else {
            printf("  --%s %s\n", flag->name, flag->placeholder);
        }
        print_wrapped(flag->help, FLAG_INDENT);
        some_repeat |= flag->repeats;
    }
    printf("\nA flag that is not given is read from its variable:\n--%s from %s, and so on.\n",
           first->name, ld_variable_of(command, first).text);
    if (some_repeat) {
        puts("In a variable, the values of a repeatable flag are separated by semicolons.");
    }
}
