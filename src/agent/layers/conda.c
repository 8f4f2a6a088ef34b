#include "agent/layers/conda.h"

#include "archive/walk.h"
#include "base/fd.h"
#include "os/in_root.h"

#include <fcntl.h>
#include <unistd.h>

/* conda appends to this, and judges by it whether it can write. */
#define HISTORY "./conda-meta/history"

typedef struct {
    uid_t uid;
    gid_t gid;
    dev_t device;
} Handover;

/* What not everybody could read stays closed, and so does any mount. */
static WalkVerdict hand_over(const WalkEntry *entry, void *data, GError **error G_GNUC_UNUSED)
{
    const Handover *handover = data;
    mode_t mode = entry->status.st_mode;
    bool is_folder = S_ISDIR(mode);
    if (!(mode & S_IROTH) || (is_folder && entry->status.st_dev != handover->device)) {
        return WALK_SKIP;
    }
    if (entry->depth > 0 && (is_folder || g_str_equal(entry->path, HISTORY))) {
        auto_fd int fd = open_in_mount(entry->folder_fd, entry->name, O_PATH | O_NOFOLLOW);
        if (fchownat(fd, "", handover->uid, handover->gid, AT_EMPTY_PATH) < 0) {
            return WALK_SKIP;
        }
    }
    return WALK_CONTINUE;
}

/* The top goes last, so a kept layer that has it needs nothing more. */
static bool hand_over_prefix(int root, const char *path, uid_t uid, gid_t gid)
{
    auto_fd int prefix = open_in_mount(root, path, O_RDONLY | O_DIRECTORY);
    struct stat status;
    return prefix >= 0 && faccessat(prefix, "conda-meta", F_OK, AT_SYMLINK_NOFOLLOW) == 0 &&
           fstat(prefix, &status) == 0 && status.st_uid != uid && (status.st_mode & S_IROTH) &&
           tree_walk(prefix, ".", ".", hand_over, &(Handover){uid, gid, status.st_dev}, NULL) &&
           fchown(prefix, uid, gid) == 0;
}

void conda_hand_over(int root, uid_t uid, gid_t gid)
{
    static const char *const prefixes[] = {
        "opt/conda",      "opt/miniconda",  "opt/miniconda3", "opt/anaconda3", "opt/miniforge3",
        "opt/mambaforge", "opt/micromamba", "miniconda",      "miniconda3",    "conda",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        hand_over_prefix(root, prefixes[i], uid, gid);
    }
}
