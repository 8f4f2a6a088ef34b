#include "launcher/login.h"

#include "launcher/carried.h"
#include "launcher/spawn.h"
#include "wire/kit.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2,
    EXIT_NOT_FOUND = 127,
};

bool login_is_called(const char *program)
{
    return strcmp(basename(program), KIT_LOGIN) == 0;
}

static const char *choose_shell(void)
{
    const char *const shells[] = {getenv("SHELL") ?: "", "/bin/bash", "/usr/bin/bash",
                                  "/usr/local/bin/bash", "/bin/sh"};
    for (size_t i = 0; i < sizeof shells / sizeof *shells; i++) {
        if (access(shells[i], X_OK) == 0) {
            return shells[i];
        }
    }
    errx(EXIT_NOT_FOUND, "this image has no shell, so only sftp works; use another image");
}

static void go_home(void)
{
    const char *home = getenv("HOME");
    if (home && chdir(home) == 0) {
        setenv("PWD", home, true);
    }
}

/* Last, so that the image's own scp and rsync come first. */
static void offer_copiers(void)
{
    char folder[PATH_MAX], *path = NULL;
    if (asprintf(&path, "%s:%s", getenv("PATH") ?: DEFAULT_PATH,
                 carried_path(folder, KIT_SSH_COMMANDS, "")) >= 0) {
        path[strlen(path) - 1] = '\0';
        setenv("PATH", path, true);
        free(path);
    }
}

/* A dash before its name tells a shell to read the profiles. */
static int run_shell(const char *command)
{
    char shell[PATH_MAX], name[NAME_MAX + 2];
    snprintf(shell, sizeof shell, "%s", choose_shell());
    snprintf(name, sizeof name, "%s%.*s", command ? "" : "-", NAME_MAX, basename(shell));
    setenv("SHELL", shell, true);
    execl(shell, name, command ? "-c" : NULL, command, NULL);
    warn("cannot run %s", shell);
    return EXIT_NOT_FOUND;
}

int login_main(char **argv)
{
    for (argv++; *argv && strchr(*argv, '='); argv++) {
        putenv(*argv);
    }
    const char *wanted = argv[0] ?: "";
    go_home();
    if (strcmp(wanted, "shell") == 0) {
        return run_shell(NULL);
    }
    if (strcmp(wanted, "sftp") == 0) {
        return carried_main((char *[]){KIT_SFTP, NULL});
    }
    if (strcmp(wanted, "command") == 0 && argv[1]) {
        offer_copiers();
        return run_shell(argv[1]);
    }
    warnx("Berth runs this for each SSH session. It is not for use by hand.");
    return EXIT_USAGE;
}
