#include "cli/ssh_files.h"

#include "base/error.h"
#include "base/file.h"
#include "base/units.h"

#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONFIG_BYTES_MAX (16 * MIB)

char *ssh_file_path(const char *name, const char *extension)
{
    g_autofree char *file = g_strconcat(name, ".", extension, NULL);
    return g_build_filename(g_get_home_dir(), ".ssh", "berth", file, NULL);
}

/* With "~" one configuration serves several machines. ssh takes that from the account, whatever
 * HOME says. */
char *ssh_file_spell(const char *path, GError **error)
{
    const struct passwd *account = getpwuid(getuid());
    g_autofree char *home = account ? g_strconcat(account->pw_dir, "/", NULL) : NULL;
    bool is_at_home = home && g_str_has_prefix(path, home);
    const char *rest = is_at_home ? path + strlen(home) : path;
    const char *odd = strpbrk(rest, "\"\\%$*?[\r\n");
    if (odd) {
        error_set(error, ERROR_INVALID, "ssh would misread the \"%c\" in %s; use another HOME",
                  *odd, path);
        return NULL;
    }
    return g_strdup_printf("\"%s%s\"", is_at_home ? "~/" : "", rest);
}

bool ssh_file_write(const char *path, const char *text, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return folder_make(folder, 0700, error) && file_write(path, text, strlen(text), 0600, error);
}

static bool has_line(const char *text, const char *wanted)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (g_str_equal(g_strstrip(*line), wanted)) {
            return true;
        }
    }
    return false;
}

/* At the top, since ssh keeps the first value that it finds, and further down the line would belong
 * to some Host. A byte order mark is dropped: ssh refuses a file for it. */
static bool put_first(const char *path, const char *line, GError **error)
{
    char real[PATH_MAX];
    struct stat status;
    if (!realpath(path, real) || stat(real, &status) < 0) {
        return fail_errno(error, "cannot read %s", path);
    }
    size_t size = 0;
    g_autofree char *text = file_read(real, CONFIG_BYTES_MAX, &size, error);
    if (!text) {
        return false;
    }
    if (strlen(text) != size) {
        return fail(error, ERROR_INVALID, "%s is not saved as UTF-8, which ssh needs", path);
    }
    const char *rest = text + byte_order_mark_size(text);
    const char *line_end = strstr(rest, "\r\n") ? "\r\n" : "\n";
    g_autofree char *whole = g_strconcat(line, line_end, line_end, rest, NULL);
    return has_line(rest, line) ||
           file_write(real, whole, strlen(whole), status.st_mode & ACCESSPERMS, error);
}

bool ssh_file_include(const char *path, const char *included, GError **error)
{
    g_autofree char *spelled = ssh_file_spell(included, error);
    if (!spelled) {
        return false;
    }
    g_autofree char *line = g_strconcat("Include ", spelled, NULL);
    g_autofree char *alone = g_strconcat(line, "\n", NULL);
    bool exists = g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK);
    return (exists ? put_first(path, line, error) : ssh_file_write(path, alone, error)) ||
           fail_within(error, "put the line %s at the top yourself, since this failed: ", line);
}
