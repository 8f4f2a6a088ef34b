/* The runtime compiles the profile at each start, in a time that grows with its length, so it lists
 * what is refused. Debuggers keep ptrace, profilers perf_event_open, and NUMA libraries their
 * calls: the kernel confines those to a worker's own processes. */
#include "engine/local/oci/seccomp.h"

#include <errno.h>
#include <sched.h>

/* clang-format off */
static char *const mounting[] = {
    "setns", "mount", "umount", "umount2", "pivot_root", "chroot", "open_tree", "move_mount",
    "fsopen", "fsconfig", "fsmount", "fspick", "mount_setattr", NULL,
};

static char *const refused[] = {
    /* What no namespace divides between tenants. */
    "bpf", "add_key", "request_key", "keyctl", "syslog", "userfaultfd", "fanotify_init",
    "quotactl", "quotactl_fd", "open_by_handle_at",
    /* Control of the kernel and the machine. */
    "init_module", "finit_module", "delete_module", "kexec_load", "kexec_file_load", "reboot",
    "swapon", "swapoff", "acct", "settimeofday", "clock_settime", "iopl", "ioperm", "vhangup",
    NULL,
};
/* clang-format on */

/* A filter cannot see what these are asked to do. Told that they do not exist, libraries fall back
 * to older calls. */
static char *const absent[] = {
    "clone3", "io_uring_setup", "io_uring_enter", "io_uring_register", NULL,
};

static json_t *refuse(char *const *names, int error_number)
{
    return json_pack("{s:o, s:s, s:i}", "names", json_from_strv(names), "action", "SCMP_ACT_ERRNO",
                     "errnoRet", error_number);
}

/* Every other kind of namespace needs a capability, which only a new user namespace would give. */
static json_t *refuse_user_namespaces(char *name, int flags_index)
{
    json_t *rule = refuse((char *[]){name, NULL}, EPERM);
    json_object_set_new(rule, "args",
                        json_pack("[{s:i, s:i, s:i, s:s}]", "index", flags_index, "value",
                                  CLONE_NEWUSER, "valueTwo", CLONE_NEWUSER, "op",
                                  "SCMP_CMP_MASKED_EQ"));
    return rule;
}

json_t *seccomp_profile(bool may_mount)
{
#ifdef __s390x__
    const int clone_flags_index = 1;
#else
    const int clone_flags_index = 0;
#endif
    return json_pack("{s:s, s:[o*, o, o, o, o]}", "defaultAction", "SCMP_ACT_ALLOW", "syscalls",
                     may_mount ? NULL : refuse(mounting, EPERM), refuse(refused, EPERM),
                     refuse(absent, ENOSYS), refuse_user_namespaces("clone", clone_flags_index),
                     refuse_user_namespaces("unshare", 0));
}
