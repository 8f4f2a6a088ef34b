#include "cli/snapshot.h"

#include "archive/pack.h"
#include "base/fd.h"
#include "base/units.h"
#include "cli/docker_ignore.h"
#include "cli/ignore.h"
#include "cli/progress.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    LARGEST_SHOWN = 5
};

/* A file or folder at the top, with all that is beneath it. */
typedef struct {
    char *name;
    int64_t bytes, entries;
} Part;

/* The tree is walked twice: to weigh it before any file is read, and then to pack it. */
typedef struct {
    const char *folder;
    int folder_fd;
    struct stat login; /* The saved token stays here even if a home folder is uploaded. */
    int64_t bytes_max, entries_max;

    const DockerIgnore *of_build; /* Else the next one counts. */
    Ignore *ignore;
    int64_t bytes, entries;
    GArray *parts;  /* While weighing. */
    Packer *packer; /* While packing. */
    Progress *progress;
} Snapshot;

static void part_clear(void *part)
{
    g_free(((Part *)part)->name);
}

static int by_bytes(const void *a, const void *b)
{
    int64_t left = ((const Part *)a)->bytes, right = ((const Part *)b)->bytes;
    return (left < right) - (left > right);
}

static int by_entries(const void *a, const void *b)
{
    int64_t left = ((const Part *)a)->entries, right = ((const Part *)b)->entries;
    return (left < right) - (left > right);
}

static bool has_too_many(const Snapshot *snapshot)
{
    return snapshot->entries_max && snapshot->entries > snapshot->entries_max;
}

static bool fail_too_large(const Snapshot *snapshot, GError **error)
{
    g_autofree char *size = size_format_rounded(snapshot->bytes);
    g_autofree char *limit = size_format_rounded(snapshot->bytes_max);
    g_autoptr(GString) text = g_string_new("");
    if (has_too_many(snapshot)) {
        g_string_printf(text, "more than the limit of %" PRId64 " files", snapshot->entries_max);
    } else {
        g_string_printf(text, "%s, and the limit is %s", size, limit);
    }
    g_string_append(text, ". The largest parts:\n");
    g_array_sort(snapshot->parts, has_too_many(snapshot) ? by_entries : by_bytes);
    for (guint i = 0; i < MIN(snapshot->parts->len, LARGEST_SHOWN); i++) {
        const Part *part = &g_array_index(snapshot->parts, Part, i);
        g_autofree char *part_size = size_format_rounded(part->bytes);
        g_string_append_printf(text, "%8s  %s", part_size, part->name);
        g_string_append_printf(text, part->entries > 1 ? " (%" PRId64 " files)\n" : "\n",
                               part->entries - 1);
    }
    return fail(error, ERROR_TOO_LARGE, "%s is too large to upload: it holds %s%s",
                snapshot->folder, text->str,
                snapshot->of_build
                    ? "List what the build does not need in .dockerignore."
                    : "List what the job does not need in .berthignore, choose another folder with "
                      "--workdir, keep large data under a shared path, or run with --no-upload.");
}

static bool weigh(Snapshot *snapshot, const WalkEntry *entry, int64_t bytes, GError **error)
{
    if (entry->depth == 1) {
        Part part = {g_strconcat(entry->name, S_ISDIR(entry->status.st_mode) ? "/" : "", NULL)};
        g_array_append_val(snapshot->parts, part);
    }
    Part *part = &g_array_index(snapshot->parts, Part, snapshot->parts->len - 1);
    part->bytes += bytes;
    part->entries++;
    return !has_too_many(snapshot) || fail_too_large(snapshot, error);
}

static WalkVerdict visit(const WalkEntry *entry, void *data, GError **error)
{
    Snapshot *snapshot = data;
    if (entry->depth == 0) {
        return WALK_CONTINUE;
    }
    const struct stat *status = &entry->status;
    WalkEntry stored = *entry;
    stored.path += strlen("./");
    bool ignored = false, is_folder = S_ISDIR(status->st_mode);
    if (snapshot->of_build) {
        ignored = docker_ignore_leaves_out(snapshot->of_build, stored.path, is_folder);
    } else if (!ignore_judge(snapshot->ignore, stored.path, is_folder, &ignored, error)) {
        return WALK_FAILED;
    }
    if (ignored ||
        (status->st_dev == snapshot->login.st_dev && status->st_ino == snapshot->login.st_ino)) {
        return WALK_SKIP;
    }
    int64_t bytes = S_ISREG(status->st_mode) ? status->st_size : 0;
    snapshot->bytes += bytes;
    snapshot->entries++;
    if (!snapshot->packer) {
        return weigh(snapshot, entry, bytes, error) ? WALK_CONTINUE : WALK_FAILED;
    }
    progress_update(snapshot->progress, snapshot->bytes);
    return packer_add(snapshot->packer, &stored, error) ? WALK_CONTINUE : WALK_FAILED;
}

static bool walk(Snapshot *snapshot, GError **error)
{
    g_autoptr(Ignore) ignore = snapshot->ignore = ignore_new(snapshot->folder, error);
    g_autoptr(GError) problem = NULL;
    snapshot->bytes = snapshot->entries = 0;
    if (!ignore || tree_walk(snapshot->folder_fd, ".", ".", visit, snapshot, &problem)) {
        return ignore != NULL;
    }
    if (error_code(problem) == ERROR_FORBIDDEN || error_code(problem) == ERROR_CONFLICT) {
        return fail(error, error_code(problem), "cannot upload %s: %s; %s can leave it out",
                    snapshot->folder, problem->message,
                    snapshot->of_build ? ".dockerignore" : ".berthignore");
    }
    g_propagate_error(error, g_steal_pointer(&problem));
    return false;
}

static bool check_size(Snapshot *snapshot, GError **error)
{
    g_autoptr(GArray) parts = snapshot->parts = g_array_new(false, false, sizeof(Part));
    g_array_set_clear_func(parts, part_clear);
    return walk(snapshot, error) &&
           (!snapshot->bytes_max || snapshot->bytes <= snapshot->bytes_max ||
            fail_too_large(snapshot, error));
}

static bool pack(Snapshot *snapshot, const PackTarget *target, GError **error)
{
    g_autoptr(Progress) progress = progress_new("Packing", snapshot->bytes);
    snapshot->progress = progress;
    g_autoptr(Packer) packer = snapshot->packer = packer_new(target, error);
    return packer && walk(snapshot, error) && packer_finish(packer, error);
}

static int open_scratch_file(GError **error)
{
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("berth-XXXXXX", &path, error);
    if (fd >= 0) {
        unlink(path);
    }
    return fd;
}

static char *send_archive(Cli *cli, const Snapshot *snapshot, const PackTarget *target,
                          GError **error)
{
    const char *id = g_checksum_get_string(target->checksum);
    g_autofree char *path = api_path("/snapshots/%s", id);
    g_autoptr(json_t) known = api_get(cli, path, NULL);
    if (known) {
        return g_strdup(id);
    }
    g_autoptr(json_t) stored = api_upload(cli, "POST", "/snapshots", target->fd, error);
    if (!stored) {
        g_prefix_error(error, "cannot upload %s: ", snapshot->folder);
        return NULL;
    }
    if (isatty(STDERR_FILENO)) {
        g_autofree char *size = size_format_rounded(snapshot->bytes);
        say("Uploaded %s (%s).", snapshot->folder, size);
    }
    return g_strdup(id);
}

char *snapshot_upload(Cli *cli, const char *folder, const char *dockerfile, GError **error)
{
    const json_t *info = api_info(cli, error);
    if (!info) {
        return NULL;
    }
    auto_fd int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd < 0) {
        error_set_errno(error, "cannot upload the folder %s", folder);
        return NULL;
    }
    g_autoptr(DockerIgnore) of_build = NULL;
    if (dockerfile && !(of_build = docker_ignore_new(folder, dockerfile, error))) {
        return NULL;
    }
    Snapshot snapshot = {
        .of_build = of_build,
        .folder = folder,
        .folder_fd = folder_fd,
        .bytes_max = json_get_integer(info, "snapshot_bytes_max"),
        .entries_max = json_get_integer(info, "snapshot_files_max"),
    };
    g_autofree char *login = login_path();
    stat(login, &snapshot.login);
    auto_fd int archive_fd = check_size(&snapshot, error) ? open_scratch_file(error) : -1;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    /* On this machine, compressing takes longer than sending. */
    const PackTarget target = {archive_fd, !cli->url->loopback, checksum};
    return archive_fd >= 0 && pack(&snapshot, &target, error)
               ? send_archive(cli, &snapshot, &target, error)
               : NULL;
}
