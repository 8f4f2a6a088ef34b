#include "scratch.h"

#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

Scratch *scratch_new(void)
{
    g_autofree char *made = g_dir_make_tmp("berth-test-XXXXXX", NULL);
    char real[PATH_MAX];
    g_assert_nonnull(realpath(made, real));
    Scratch *scratch = g_new(Scratch, 1);
    *scratch = (Scratch){g_strdup(real), open(real, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    return scratch;
}

void scratch_write(const Scratch *scratch, const char *path, const char *text)
{
    g_autofree char *whole = g_build_filename(scratch->path, path, NULL);
    g_autofree char *folder = g_path_get_dirname(whole);
    g_assert_true(folder_make(folder, 0755, NULL));
    g_assert_true(g_file_set_contents_full(whole, text, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

char *scratch_shell(const Scratch *scratch, const char *script)
{
    char *command[] = {"/bin/sh", "-ec", (char *)script, NULL};
    char *output = NULL;
    int status = -1;
    g_spawn_sync(scratch->path, command, NULL, G_SPAWN_DEFAULT, NULL, NULL, &output, NULL, &status,
                 NULL);
    g_assert_cmpint(status, ==, 0);
    return output;
}

void scratch_free(Scratch *scratch)
{
    close(scratch->fd);
    g_assert_true(tree_remove(scratch->path, NULL));
    g_free(scratch->path);
    g_free(scratch);
}
