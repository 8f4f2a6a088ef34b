#include "cli/image_archive.h"

#include "base/fd.h"
#include "cli/progress.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *image_archive_path(const char *reference)
{
    if (g_str_has_prefix(reference, "docker-archive:") ||
        g_str_has_prefix(reference, "oci-archive:")) {
        return strchr(reference, ':') + 1;
    }
    /* No registry's reference starts like a path. */
    bool is_file = *reference == '/' || *reference == '.' || g_str_has_suffix(reference, ".tar") ||
                   g_str_has_suffix(reference, ".tar.gz") || g_str_has_suffix(reference, ".tgz");
    return is_file ? reference : NULL;
}

static char *hash_file(int fd, const char *path, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode)) {
        error_set(error, ERROR_INVALID,
                  "%s is not a file; write the image to one, as \"docker save -o FILE\" does",
                  path);
        return NULL;
    }
    g_autoptr(Progress) progress = progress_new("Reading the image", status.st_size);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guchar buffer[65536];
    ssize_t count;
    for (int64_t done = 0; (count = read(fd, buffer, sizeof buffer)) > 0;) {
        g_checksum_update(checksum, buffer, count);
        progress_update(progress, done += count);
    }
    if (count < 0) {
        error_set_errno(error, "cannot read the image %s", path);
        return NULL;
    }
    return g_strdup(g_checksum_get_string(checksum));
}

json_t *image_archive_import(Cli *cli, const char *path, const char *name, GError **error)
{
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_set_errno(error, "cannot read the image %s", path);
        return NULL;
    }
    g_autofree char *digest = api_info(cli, error) ? hash_file(fd, path, error) : NULL;
    if (!digest) {
        return NULL;
    }
    g_autofree char *content_name = g_strdup_printf("archive-%.16s", digest);
    g_autofree char *address = api_path("/images/%s", name ? name : content_name);
    g_autoptr(json_t) known = api_get(cli, address, NULL);
    if (g_strcmp0(json_get_text(known, "archive_sha256"), digest) == 0) {
        return g_steal_pointer(&known);
    }
    json_t *image = api_upload(cli, "PUT", address, fd, error);
    if (!image) {
        g_prefix_error(error, "cannot import %s: ", path);
    }
    return image;
}
