#include "service/process/journal.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <yajl/yajl_gen.h>

#include "base/error.h"
#include "base/utf8.h"

enum {
    EVENTS_A_SECOND = 10
};

const char *const ld_level_names[LD_LEVEL_COUNT] = {"debug", "info", "warning", "error"};

static bool writes_json;
static enum ld_level least_level = LD_INFO;

void ld_journal_configure(bool json, enum ld_level least) {
    writes_json = json;
    least_level = least;
}

static void write_text(enum ld_level level, const char *message,
                       const struct ld_log_field *fields) {
    flockfile(stderr);
    if (level == LD_INFO) {
        fprintf(stderr, "logitd: %s", message);
    } else {
        fprintf(stderr, "logitd: %s: %s", ld_level_names[level], message);
    }
    for (; fields->name != NULL; fields++) {
        fprintf(stderr, " %s=%s", fields->name, ld_quote(ld_bytes_of(fields->value)).text);
    }
    fputc('\n', stderr);
    funlockfile(stderr);
}

static void add_member(yajl_gen json, const char *name, const char *value) {
    struct ld_bytes text = ld_bytes_of(value);
    struct ld_quoted escaped = ld_quote(text);
    text = ld_utf8_valid_prefix(text) == text.size ? text : ld_bytes_of(escaped.text);
    yajl_gen_string(json, (const uint8_t *)name, strlen(name));
    yajl_gen_string(json, text.data, text.size);
}

static void write_json(enum ld_level level, const char *message,
                       const struct ld_log_field *fields) {
    yajl_gen json = yajl_gen_alloc(NULL);
    if (json == NULL) {
        return;
    }
    struct timespec now;
    struct tm parts;
    char time[48];
    clock_gettime(CLOCK_REALTIME, &now);
    size_t size = strftime(time, sizeof time, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    snprintf(time + size, sizeof time - size, ".%03dZ", (int)(now.tv_nsec / 1000000));
    yajl_gen_map_open(json);
    add_member(json, "time", time);
    add_member(json, "level", ld_level_names[level]);
    add_member(json, "message", message);
    for (; fields->name != NULL; fields++) {
        add_member(json, fields->name, fields->value);
    }
    yajl_gen_map_close(json);
    const uint8_t *line;
    yajl_gen_get_buf(json, &line, &size);
    fprintf(stderr, "%s\n", line);
    yajl_gen_free(json);
}

void ld_journal(enum ld_level level, const struct ld_log_field *fields, const char *format, ...) {
    static const struct ld_log_field none = {0};
    if (level < least_level) {
        return;
    }
    char message[2 * LD_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (writes_json ? write_json : write_text)(level, message, fields == NULL ? &none : fields);
}

bool ld_journal_has_room(enum ld_level level) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static time_t second;
    static unsigned events;
    if (level < least_level) {
        return false;
    }
    time_t now = time(NULL);
    pthread_mutex_lock(&lock);
    events = now == second ? events + 1 : 1;
    second = now;
    bool has_room = events <= EVENTS_A_SECOND;
    pthread_mutex_unlock(&lock);
    return has_room;
}
