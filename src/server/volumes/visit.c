#include "server/volumes/visit.h"

#include "archive/walk.h"
#include "base/error.h"
#include "base/fd.h"
#include "os/in_root.h"
#include "server/api/upload.h"
#include "server/volumes/place.h"
#include "server/volumes/survey.h"
#include "server/volumes/surveyor.h"
#include "spec/volume.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum {
    /* So that whatever Berth makes, it can also walk. */
    DEPTH_MAX = ARCHIVE_DEPTH_MAX - 2
};

/* In a volume that only its owner uses, an administrator stands in for them. */
static void choose_identity(Visit *visit, const Actor *actor)
{
    const Volume *volume = visit->volume;
    bool is_private = volume->is_home || (volume->gid && !volume->is_shared && volume->user_id);
    visit->identity =
        is_private ? (Uid){volume->owner_uid, volume->owner_gid} : (Uid){actor->uid, actor->gid};
    visit->groups = uid_groups(visit->server, visit->identity);
    /* First, since NFS takes only sixteen. */
    g_array_prepend_vals(visit->groups, &volume->gid, volume->gid != 0);
}

static bool open_top(Visit *visit, GError **error)
{
    const Volume *volume = visit->volume;
    struct stat top, state;
    if (!volume_require_folder(volume, error) || !place_prepare(visit->server, volume, error)) {
        return false;
    }
    visit->top = open(volume->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (visit->top < 0) {
        return fail(error, ERROR_CONFLICT,
                    "the folder of volume %s is out of reach: %s; tell an administrator",
                    volume->name, g_strerror(errno));
    }
    visit->is_on_state_disk = fstat(visit->top, &top) == 0 &&
                              stat(visit->server->state->path, &state) == 0 &&
                              top.st_dev == state.st_dev;
    return true;
}

Visit *visit_begin(Server *server, const Actor *actor, const char *volume, VolumeAccess needed,
                   GError **error)
{
    g_autoptr(Visit) visit = g_new(Visit, 1);
    *visit = (Visit){server, volume_look_up(server, actor, volume, needed, error), actor->user_id,
                     .top = -1};
    if (!visit->volume || !open_top(visit, error)) {
        return NULL;
    }
    choose_identity(visit, actor);
    const Usage quota = visit->volume->quota;
    if (visit->volume->is_shared || (needed >= VOLUME_WRITE && (quota.bytes || quota.files))) {
        surveyor_settle(server->surveyor, visit->volume, SETTLE_PATIENCE_MS);
    }
    return g_steal_pointer(&visit);
}

void visit_end(Visit *visit)
{
    g_clear_pointer(&visit->volume, volume_free);
    g_clear_pointer(&visit->groups, g_array_unref);
    fd_close(&visit->top);
    g_free(visit);
}

bool visit_act(const Visit *visit, Tenant *tenant, GError **error)
{
    return tenant_become_in(tenant, visit->server, visit->identity, visit->groups, error);
}

char *path_in_volume(const char *given, GError **error)
{
    g_auto(GStrv) names = g_strsplit(given ?: "", "/", -1);
    g_autoptr(GString) path = g_string_new("");
    int depth = 0;
    for (char **name = names; *name; name++) {
        if (!**name || g_str_equal(*name, ".")) {
            continue;
        }
        g_string_append_printf(path, "%s%s", path->len ? "/" : "", *name);
        const char *problem = g_str_equal(*name, "..") ? "has \"..\"; give it from the volume's top"
                              : strlen(*name) > NAME_MAX ? "has a name of more than 255 bytes"
                              : path->len >= PATH_MAX    ? "is longer than 4,095 bytes"
                                                         : NULL;
        if (++depth > DEPTH_MAX) {
            error_set(error, ERROR_INVALID, "the path %.200s is more than %d deep", given,
                      DEPTH_MAX);
            return NULL;
        }
        if (problem) {
            error_set(error, ERROR_INVALID, "the path %.200s %s", given, problem);
            return NULL;
        }
    }
    return g_strdup(path->str);
}

char *path_join(const char *folder, const char *name)
{
    return g_strconcat(folder, *folder && *name ? "/" : "", name, NULL);
}

bool visit_fail(GError **error, const char *verb, const char *path)
{
    int number = errno;
    const char *shown = *path ? path : "the volume's top";
    switch (number) {
    case EXDEV:
    case ELOOP:
        return fail(error, ERROR_INVALID,
                    "cannot %s %.200s: it leads out of the volume, or nowhere", verb, shown);
    case EEXIST:
    case EISDIR:
    case ENOTEMPTY:
    case EROFS:
    case EBUSY:
    case EINVAL:
    case EFBIG:
    case ENAMETOOLONG:
        return fail(error, ERROR_CONFLICT, "cannot %s %.200s: %s", verb, shown, g_strerror(number));
    default:
        return fail_errno(error, "cannot %s %.200s", verb, shown);
    }
}

static int try_opening(const Visit *visit, const char *path, int flags, bool to_change)
{
    auto_fd int fd = open_confined(visit->top, path, flags);
    return fd < 0 || (to_change && faccessat(fd, ".", W_OK, AT_EACCESS) < 0) ? -1 : fd_steal(&fd);
}

/* Somebody's job may have made it private since the last survey. */
static int open_insisting(const Visit *visit, const char *path, int flags, bool to_change,
                          GError **error)
{
    g_auto(Tenant) tenant = {0};
    if (!visit_act(visit, &tenant, error)) {
        return -1;
    }
    int fd = try_opening(visit, path, flags, to_change);
    if (fd < 0 && errno == EACCES && visit->volume->is_shared) {
        surveyor_touch(visit->server->surveyor, visit->volume->id);
        surveyor_settle(visit->server->surveyor, visit->volume, SETTLE_PATIENCE_MS);
        fd = try_opening(visit, path, flags, to_change);
    }
    if (fd < 0) {
        visit_fail(error, to_change ? "write in" : "open", path);
    }
    return fd;
}

int visit_open(const Visit *visit, const char *path, int flags, GError **error)
{
    return open_insisting(visit, path, flags, false, error);
}

int visit_open_file(const Visit *visit, const char *path, struct stat *status, GError **error)
{
    /* A pipe would block. */
    auto_fd int fd = visit_open(visit, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, error);
    if (fd >= 0 && (fstat(fd, status) < 0 || !S_ISREG(status->st_mode))) {
        error_set(error, ERROR_INVALID, "%.200s is not a file", *path ? path : "the volume's top");
        return -1;
    }
    return fd_steal(&fd);
}

bool visit_find(const Visit *visit, const char *path, SpotUse use, Spot *spot, GError **error)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (use != SPOT_TO_READ && !*name) {
        return fail(error, ERROR_INVALID, "give a path within the volume, and not its top");
    }
    if (use == SPOT_TO_CREATE && name_is_partial(name)) {
        return fail(error, ERROR_INVALID, "%s is the name of an unfinished upload; choose another",
                    name);
    }
    g_autofree char *parent = g_strndup(path, slash ? slash - path : 0);
    int folder =
        use != SPOT_TO_CREATE || visit_make_folder(visit, parent, error)
            ? open_insisting(visit, parent, O_PATH | O_DIRECTORY, use != SPOT_TO_READ, error)
            : -1;
    if (folder >= 0) {
        *spot = (Spot){folder, g_strdup(*name ? name : ".")};
    }
    return folder >= 0;
}

void spot_clear(Spot *spot)
{
    fd_close(&spot->folder);
    g_clear_pointer(&spot->name, g_free);
}

bool visit_make_folder(const Visit *visit, const char *path, GError **error)
{
    auto_fd int folder = visit_open(visit, path, O_PATH | O_DIRECTORY, NULL);
    if (folder >= 0 || !*path) {
        return true;
    }
    g_auto(Spot) spot = SPOT_NONE;
    g_auto(Tenant) tenant = {0};
    if (!visit_find(visit, path, SPOT_TO_CREATE, &spot, error) ||
        !visit_act(visit, &tenant, error) || !visit_charge(visit, (Usage){.files = 1}, error)) {
        return false;
    }
    bool made = mkdirat(spot.folder, spot.name, 0777) == 0;
    if (!made) {
        bool is_taken = errno == EEXIST || visit_fail(error, "make", path);
        visit_refund(visit, (Usage){.files = 1});
        /* By a folder that another has just made, or else this says by what. */
        return is_taken && (folder = visit_open(visit, path, O_PATH | O_DIRECTORY, error)) >= 0;
    }
    if (visit->volume->is_shared) {
        (void)!fchmodat(spot.folder, spot.name, visit_mode(visit, S_IFDIR | 0755),
                        AT_SYMLINK_NOFOLLOW);
    }
    return true;
}

mode_t visit_mode(const Visit *visit, mode_t mode)
{
    mode &= S_IFMT | ACCESSPERMS;
    mode |= S_ISDIR(mode) && visit->volume->gid ? S_ISGID : 0;
    return (visit->volume->is_shared ? mode_for_group(mode) : mode) & ALLPERMS;
}

bool visit_charge(const Visit *visit, Usage more, GError **error)
{
    return (!visit->is_on_state_disk ||
            upload_check_room(visit->server->state, more.bytes, error)) &&
           surveyor_charge(visit->server->surveyor, visit->volume, more, error);
}

void visit_refund(const Visit *visit, Usage less)
{
    surveyor_refund(visit->server->surveyor, visit->volume, less);
}
