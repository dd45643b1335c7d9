#include "tests/clients/service.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit.h"

enum {
    MAX_ARGUMENTS = 32
};

/* This process's variables, without any that would configure the service. */
static char **clean_environment(void) {
    size_t count = 0;
    while (environ[count] != NULL) {
        count++;
    }
    char **kept = calloc(count + 1, sizeof *kept);
    assert_non_null(kept);
    for (char **variable = environ, **next = kept; *variable != NULL; variable++) {
        if (strncmp(*variable, "LOGITD_", strlen("LOGITD_")) != 0) {
            *next++ = *variable;
        }
    }
    return kept;
}

static pid_t spawn(const char *const *arguments, int log) {
    char **environment = clean_environment();
    pid_t process = fork();
    assert_true(process >= 0);
    if (process == 0) {
        /* A failed test leaves by longjmp, and must not leave its service behind. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(log, STDERR_FILENO);
        execve(LOGITD_PROGRAM, (char *const *)arguments, environment);
        _exit(127);
    }
    free(environment);
    return process;
}

static void await_listeners(struct service *service) {
    char line[256];
    char address[sizeof service->tcp_address];
    for (int heard = 0; heard < 2;) {
        assert_non_null(fgets(line, sizeof line, service->log));
        if (sscanf(line, "logitd: listening on %95s", address) == 1) {
            heard++;
            if (strcmp(address, service->unix_address) != 0) {
                memcpy(service->tcp_address, address, sizeof address);
            }
        }
    }
}

static void run(struct service *service, const char *const *flags) {
    const char *arguments[MAX_ARGUMENTS] = {"logitd",      "serve",
                                            "--threads=2", "--listen=127.0.0.1:0",
                                            "--listen",    service->unix_address};
    for (size_t count = 6; flags != NULL && *flags != NULL; flags++) {
        arguments[count++] = *flags;
    }
    int log[2];
    assert_int_equal(pipe2(log, O_CLOEXEC), 0);
    service->process = spawn(arguments, log[1]);
    close(log[1]);
    service->log = fdopen(log[0], "r");
    await_listeners(service);
}

struct service service_start(const char *const *flags) {
    struct service service = {.folder = "/tmp/logitd-test-XXXXXX"};
    assert_non_null(mkdtemp(service.folder));
    snprintf(service.unix_address, sizeof service.unix_address, "unix:%s/socket", service.folder);
    run(&service, flags);
    return service;
}

void service_restart(struct service *service, const char *const *flags) {
    assert_int_equal(mkdir(service->folder, 0700), 0);
    run(service, flags);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int end_with(struct service *service, int signal) {
    int status;
    kill(service->process, signal);
    for (char line[256]; fgets(line, sizeof line, service->log) != NULL;) {
        fputs(line, stderr);
    }
    fclose(service->log);
    waitpid(service->process, &status, 0);
    nftw(service->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return status;
}

void service_stop(struct service *service) {
    assert_int_equal(end_with(service, SIGTERM), 0);
}

void service_await_exit(struct service *service) {
    assert_int_equal(end_with(service, 0), 0);
}

void service_kill(struct service *service) {
    end_with(service, SIGKILL);
}

void service_freeze(const struct service *service) {
    kill(service->process, SIGSTOP);
    assert_int_equal(waitpid(service->process, NULL, WUNTRACED), service->process);
}

int service_set_up(void **state) {
    static struct service shared;
    shared = service_start(NULL);
    *state = &shared;
    return 0;
}

int service_tear_down(void **state) {
    /* cmocka reports a failure here, but does not count it. */
    if (end_with(*state, SIGTERM) != 0) {
        exit(EXIT_FAILURE);
    }
    return 0;
}

logitd_sampler *connect_with(const char *address, logitd_transport transport, uint32_t top_n) {
    logitd_client_options options = logitd_client_options_default();
    options.transport = transport;
    options.top_n = top_n;
    logitd_error error;
    logitd_sampler *client = logitd_connect(address, &options, &error);
    if (client == NULL) {
        fail_msg("%s", error.message);
    }
    return client;
}
