#include "server/models/draft.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/units.h"
#include "checkpoint/part.h"
#include "server/site/janitor.h"
#include "server/site/state_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCRATCH "scratch"
/* Ends the name of an empty file that lies beside a sealed draft until its fate is known. */
#define DOUBT ".unsure"

/* Any uid may read them, since only the server can enter models/. */
enum {
    FOLDER_MODE = 0755,
    FILE_MODE = 0444,
    PROGRAM_MODE = 0555,
};

static int make_and_open(int parent, const char *name)
{
    if (mkdirat(parent, name, FOLDER_MODE) < 0 && errno != EEXIST) {
        return -1;
    }
    auto_fd int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return folder >= 0 && fchmod(folder, FOLDER_MODE) == 0 ? fd_steal(&folder) : -1;
}

static int open_inner(const ModelDraft *draft, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(draft->path, name, NULL);
    int folder = make_and_open(AT_FDCWD, path);
    if (folder < 0) {
        error_set_errno(error, "cannot make %s", path);
    }
    return folder;
}

ModelDraft *model_draft_new(const Server *server, int64_t room_bytes, GError **error)
{
    g_autoptr(ModelDraft) draft = g_new(ModelDraft, 1);
    *draft = (ModelDraft){g_uuid_string_random(), contents_new(), .server = server, .files = -1,
                          .room_bytes = room_bytes};
    draft->path = state_path(server->state, MODEL_DRAFTS "/%s", draft->folder);
    return folder_make(draft->path, 0700, error) &&
                   (draft->files = open_inner(draft, PART_FILES, error)) >= 0
               ? g_steal_pointer(&draft)
               : NULL;
}

int model_draft_open_scratch(const ModelDraft *draft, GError **error)
{
    return open_inner(draft, SCRATCH, error);
}

bool model_fail_quota(const Server *server, GError **error)
{
    g_autofree char *quota = size_format_rounded(server->config->model_quota_bytes);
    return fail(error, ERROR_NO_SPACE,
                "its owner's models would take over %s, which is the site's model_quota; remove "
                "old versions",
                quota);
}

static bool make_parents(int top, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        g_autofree char *parent = g_strndup(path, slash - path);
        auto_fd int folder = make_and_open(top, parent);
        if (folder < 0) {
            return false;
        }
    }
    return true;
}

/* Gives its SHA-256, or NULL with errno set. */
static char *take_file(ModelDraft *draft, const char *path, int fd, Taking taking, mode_t mode)
{
    g_autofree char *source = g_strdup_printf("/proc/self/fd/%d", fd);
    bool is_linked = taking == TAKE_ITSELF &&
                     linkat(AT_FDCWD, source, draft->files, path, AT_SYMLINK_FOLLOW) == 0;
    auto_fd int copy =
        is_linked ? -1 : openat(draft->files, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    int stored = is_linked ? fd : copy;
    g_autofree char *sha256 =
        stored < 0 ? NULL
                   : digest_and_copy(fd, copy, draft->room_bytes - draft->bytes, &(Pulse){0});
    return sha256 && fchmod(stored, mode) == 0 ? g_steal_pointer(&sha256) : NULL;
}

static bool is_unchanged(int fd, const struct stat *before)
{
    struct stat now;
    return fstat(fd, &now) == 0 && now.st_size == before->st_size &&
           memcmp(&now.st_mtim, &before->st_mtim, sizeof now.st_mtim) == 0;
}

bool model_draft_add(ModelDraft *draft, const char *path, int fd, Taking taking, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || !make_parents(draft->files, path)) {
        return fail_errno(error, "cannot store %.200s", path);
    }
    if (draft->contents->len == CONTENTS_ENTRIES_MAX) {
        return fail(error, ERROR_TOO_LARGE, "a model has at most %d files", CONTENTS_ENTRIES_MAX);
    }
    if (status.st_size > draft->room_bytes - draft->bytes) {
        return model_fail_quota(draft->server, error);
    }
    bool runs = status.st_mode & S_IXUSR;
    g_autofree char *sha256 = take_file(draft, path, fd, taking, runs ? PROGRAM_MODE : FILE_MODE);
    if (!sha256) {
        return fail_errno(error, "cannot store %.200s", path);
    }
    if (!is_unchanged(fd, &status)) {
        return fail(error, ERROR_CONFLICT, "%.200s is still being written; try again later", path);
    }
    contents_add(draft->contents, runs ? ENTRY_PROGRAM : ENTRY_FILE, status.st_size, sha256, path);
    draft->bytes += status.st_size;
    return true;
}

static int compare_paths(const void *one, const void *other)
{
    return strcmp((*(PartEntry *const *)one)->path, (*(PartEntry *const *)other)->path);
}

static bool sync_file(const ModelDraft *draft, const char *path, GError **error)
{
    auto_fd int fd = openat(draft->files, path, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || fail_errno(error, "cannot store %.200s", path);
}

static bool sync_all(const ModelDraft *draft, GError **error)
{
    g_autoptr(GHashTable) synced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < draft->contents->len; i++) {
        /* The file, and then each folder above it that is new. */
        char *path = g_strdup(((const PartEntry *)draft->contents->pdata[i])->path);
        for (; g_hash_table_add(synced, path); path = g_path_get_dirname(path)) {
            if (!sync_file(draft, path, error)) {
                return false;
            }
        }
    }
    return true;
}

bool model_draft_seal(ModelDraft *draft, GError **error)
{
    g_ptr_array_sort(draft->contents, compare_paths);
    g_autofree char *text = contents_format(draft->contents);
    g_autofree char *list = g_build_filename(draft->path, PART_LIST, NULL);
    g_autofree char *scratch = g_build_filename(draft->path, SCRATCH, NULL);
    g_autofree char *models = state_path(draft->server->state, "models");
    g_autofree char *place = g_build_filename(models, draft->folder, NULL);
    g_autofree char *doubt = g_strconcat(place, DOUBT, NULL);
    if (!tree_remove(scratch, error) || !sync_all(draft, error) ||
        !file_write(list, text, strlen(text), 0400, error) ||
        !file_write(doubt, "", 0, 0400, error)) {
        return false;
    }
    if (rename(draft->path, place) < 0) {
        return fail_errno(error, "cannot make %s", place);
    }
    g_free(draft->path);
    draft->path = g_steal_pointer(&place);
    draft->digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return folder_sync(models, error);
}

void model_draft_free(ModelDraft *draft)
{
    fd_close(&draft->files);
    if (draft->fate == DRAFT_NAMED ||
        (draft->fate == DRAFT_ABANDONED && tree_remove(draft->path, NULL))) {
        g_autofree char *doubt = state_path(draft->server->state, "models/%s" DOUBT, draft->folder);
        unlink(doubt);
    }
    g_ptr_array_unref(draft->contents);
    g_free(draft->folder);
    g_free(draft->digest);
    g_free(draft->path);
    g_free(draft);
}

static bool settle(Txn *txn, const char *doubt, GError **error)
{
    g_autofree char *folder = g_strndup(doubt, strlen(doubt) - strlen(DOUBT));
    g_autofree char *folder_path = g_strconcat("models/", folder, NULL);
    g_autofree char *doubt_path = g_strconcat("models/", doubt, NULL);
    bool is_named = false;
    return !g_uuid_string_is_valid(folder) ||
           (db_any(txn->db, "SELECT 1 FROM model_versions WHERE folder = $1", WITH(TEXT(folder)),
                   &is_named, error) &&
            (is_named || janitor_discard(txn, folder_path, error)) &&
            janitor_discard(txn, doubt_path, error));
}

bool model_drafts_settle(Txn *txn, void *unused G_GNUC_UNUSED, GError **error)
{
    const Server *server = txn->context;
    g_autofree char *models = state_path(server->state, "models");
    g_autoptr(GDir) entries = g_dir_open(models, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (g_str_has_suffix(name, DOUBT) && !settle(txn, name, error)) {
            return false;
        }
    }
    return true;
}
