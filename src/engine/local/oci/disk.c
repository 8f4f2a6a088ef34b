#include "engine/local/oci/disk.h"

#include "base/error.h"
#include "base/fd.h"
#include "os/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/loop.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLOCK_BYTES 4096

enum {
    FORMAT_TIMEOUT_MS = 120 * 1000,
    ATTACH_TRIES = 100,
    DEVICE_PATH_SIZE = 32,
};

/* It need not survive a crash, so it has no journal; and holes read as zeros, so the tables of
 * inodes need never be written. */
static bool format(const char *path, GError **error)
{
    g_autofree char *program = spawn_find("mke2fs");
    if (!program) {
        return fail(error, ERROR_INTERNAL, "mke2fs is missing; install e2fsprogs on the node");
    }
    /* clang-format off */
    const char *const argv[] = {
        program, "-q", "-F", "-t", "ext4", "-T", "default", "-b", G_STRINGIFY(BLOCK_BYTES),
        "-m", "0", "-O", "^has_journal,^resize_inode", "-E", "lazy_itable_init=1,nodiscard",
        path, NULL,
    };
    /* clang-format on */
    g_autofree char *output = spawn_capture(argv, NULL, FORMAT_TIMEOUT_MS, NULL, error);
    return output != NULL;
}

/* Returns the file, which no longer has a name. */
static int make_image(const char *path, int64_t size_bytes, GError **error)
{
    auto_fd int image = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (image < 0 || ftruncate(image, size_bytes) < 0) {
        error_set_errno(error, "cannot make %s", path);
        return -1;
    }
    bool formatted = format(path, error);
    unlink(path);
    return formatted ? fd_steal(&image) : -1;
}

/* Returns the device, which clears itself once it is neither open nor mounted. */
static int attach(int image, char path[static DEVICE_PATH_SIZE], GError **error)
{
    /* Direct I/O keeps the job's files from being cached twice. */
    const struct loop_config config = {
        .fd = image,
        .block_size = BLOCK_BYTES,
        .info.lo_flags = LO_FLAGS_AUTOCLEAR | LO_FLAGS_DIRECT_IO,
    };
    auto_fd int control = open("/dev/loop-control", O_RDWR | O_CLOEXEC);
    for (int i = 0; control >= 0 && i < ATTACH_TRIES; i++) {
        int number = ioctl(control, LOOP_CTL_GET_FREE);
        g_snprintf(path, DEVICE_PATH_SIZE, "/dev/loop%d", number);
        auto_fd int device = number < 0 ? -1 : open(path, O_RDWR | O_CLOEXEC);
        if (device >= 0 && ioctl(device, LOOP_CONFIGURE, &config) == 0) {
            return fd_steal(&device);
        }
        /* Another start may have taken the same free device. */
        if (errno != EBUSY) {
            break;
        }
    }
    error_set_errno(error, "cannot get a loop device");
    return -1;
}

bool disk_mount(const char *target, int64_t size_bytes, unsigned long mount_flags, GError **error)
{
    g_autofree char *image_path = g_strconcat(target, ".ext4", NULL);
    char device_path[DEVICE_PATH_SIZE];
    auto_fd int image = make_image(image_path, size_bytes, error);
    auto_fd int device = image < 0 ? -1 : attach(image, device_path, error);
    if (device < 0) {
        return false;
    }
    return (mkdir(target, 0700) == 0 &&
            mount(device_path, target, "ext4", mount_flags, "noinit_itable,nobarrier") == 0) ||
           fail_errno(error, "cannot mount %s", device_path);
}
