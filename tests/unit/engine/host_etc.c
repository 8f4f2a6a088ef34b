#include "engine/local/image/host_etc.h"
#include "../scratch.h"

#include <sys/stat.h>
#include <unistd.h>

static void test_only_what_is_allowed_and_public_is_copied(void)
{
    static const struct {
        const char *name;
        mode_t mode;
        bool shown;
    } cases[] = {
        {"ld.so.cache", 0644, true},
        {"ssl/certs/ca-certificates.crt", 0644, true},
        {"python3.11/sitecustomize.py", 0644, true},
        {"site/tool.conf", 0644, true},
        {"site/other.conf", 0644, false},
        {"ssl/certs/misplaced.key", 0600, false},
        {"ssl/private/server.key", 0644, false},
        {"shadow", 0644, false},
        {"pip.conf", 0644, false},
        {"apt/auth.conf", 0644, false},
        {"ssh/ssh_host_ed25519_key", 0644, false},
    };
    g_autoptr(Scratch) etc = scratch_new();
    g_autoptr(Scratch) copy = scratch_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        scratch_write(etc, cases[i].name, cases[i].name);
        g_autofree char *path = scratch_path(etc, cases[i].name);
        g_assert_no_errno(chmod(path, cases[i].mode));
    }
    g_assert_true(host_etc_copy(&(HostEtc){etc, (char *[]){"site/tool.conf", NULL}}, copy, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        scratch_expect(copy, cases[i].name, cases[i].shown ? cases[i].name : NULL);
    }
}

static char *fingerprint(const Scratch *etc)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
    host_etc_fingerprint(&(HostEtc){.folder = etc}, checksum);
    return g_strdup(g_checksum_get_string(checksum));
}

static void test_the_fingerprint_follows_only_what_is_shown(void)
{
    g_autoptr(Scratch) etc = scratch_new();
    scratch_write(etc, "fonts/conf.d/local.conf", "one");
    g_autofree char *first = fingerprint(etc);

    scratch_write(etc, "shadow", "hidden");
    g_autofree char *same = fingerprint(etc);
    g_assert_cmpstr(same, ==, first);

    scratch_write(etc, "fonts/conf.d/local.conf", "another");
    g_autofree char *edited = fingerprint(etc);
    g_assert_cmpstr(edited, !=, first);

    g_autofree char *link = scratch_path(etc, "localtime");
    g_assert_no_errno(symlink("/usr/share/zoneinfo/UTC", link));
    g_autofree char *linked = fingerprint(etc);
    g_assert_cmpstr(linked, !=, edited);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    umask(022);
    g_test_add_func("/host-etc/copy", test_only_what_is_allowed_and_public_is_copied);
    g_test_add_func("/host-etc/fingerprint", test_the_fingerprint_follows_only_what_is_shown);
    return g_test_run();
}
