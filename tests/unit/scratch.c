#include "scratch.h"

#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

Scratch *scratch_new(void)
{
    g_autofree char *made = g_dir_make_tmp("berth-test-XXXXXX", NULL);
    char real[PATH_MAX];
    g_assert_nonnull(realpath(made, real));
    return g_strdup(real);
}

void scratch_free(Scratch *scratch)
{
    g_assert_true(tree_remove(scratch, NULL));
    g_free(scratch);
}

int scratch_open(const Scratch *scratch)
{
    int folder = open(scratch, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_assert_no_errno(folder);
    return folder;
}

char *scratch_path(const Scratch *scratch, const char *name)
{
    char *path = g_build_filename(scratch, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_assert_true(folder_make(folder, 0755, NULL));
    return path;
}

void scratch_write(const Scratch *scratch, const char *name, const char *text)
{
    g_autofree char *path = scratch_path(scratch, name);
    g_assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

bool scratch_has(const Scratch *scratch, const char *name)
{
    g_autofree char *path = g_build_filename(scratch, name, NULL);
    return lstat(path, &(struct stat){0}) == 0;
}

void scratch_expect(const Scratch *scratch, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(scratch, name, NULL);
    g_autofree char *contents = NULL;
    g_file_get_contents(path, &contents, NULL, NULL);
    g_assert_cmpstr(contents, ==, text);
}

char *scratch_shell(const Scratch *scratch, const char *script)
{
    char *command[] = {"/bin/sh", "-ec", (char *)script, NULL};
    char *output = NULL;
    int status = -1;
    g_spawn_sync(scratch, command, NULL, G_SPAWN_DEFAULT, NULL, NULL, &output, NULL, &status, NULL);
    g_assert_cmpint(status, ==, 0);
    return output;
}
