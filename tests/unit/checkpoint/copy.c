/* From a folder that a job wrote, through the storage, to the check on resuming. */
#include "agent/checkpoints/copy.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "checkpoint/part.h"

#include <fcntl.h>
#include <string.h>

/* Longer than a tick of the clock that dates files. */
#define LATER "sleep 0.02; "
#define PART "stored/7/1-0-5"

typedef struct {
    char *folder;
} Fixture;

static void shell(const Fixture *fixture, const char *script)
{
    int status = -1;
    g_assert_true(g_spawn_sync(fixture->folder, (char *[]){"/bin/sh", "-ec", (char *)script, NULL},
                               NULL, 0, NULL, NULL, NULL, NULL, &status, NULL));
    g_assert_cmpint(status, ==, 0);
}

static void set_up(Fixture *fixture)
{
    fixture->folder = g_dir_make_tmp("berth-copy-XXXXXX", NULL);
    shell(fixture, "mkdir -p held/sub stored; echo secret >outside; echo weights >held/sub/model;"
                   "echo : >held/run; chmod +x held/run; ln -s ../outside held/link;"
                   "mkfifo held/pipe");
}

static void tear_down(Fixture *fixture)
{
    g_assert_true(tree_remove(fixture->folder, NULL));
    g_free(fixture->folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fixture, tear_down)

static int open_in(const Fixture *fixture, const char *name)
{
    g_autofree char *path = g_build_filename(fixture->folder, name, NULL);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static json_t *copy(const Fixture *fixture, GError **error)
{
    auto_fd int held = open_in(fixture, "held");
    g_autoptr(json_t) terms = json_pack(
        "{so si}", "storage", json_sprintf("%s/stored", fixture->folder), "memory_bytes", 1 << 20);
    CopyOrder order = {held, .worker = {7, 1, 0}, .ticket = 5, .terms = terms,
                       .pulse = &(Pulse){0}};
    g_assert_true(marker_read(held, &order.marker));
    return copy_part(&order, error);
}

static bool verify(const Fixture *fixture, const json_t *copied, GError **error)
{
    auto_fd int parts = open_in(fixture, "stored/7");
    g_autoptr(GPtrArray) contents =
        part_read_contents(parts, "1-0-5", json_get_text(copied, "digest"), error);
    auto_fd int files = contents ? part_open_files(parts, "1-0-5", error) : -1;
    return files >= 0 && part_verify(files, contents, &(Pulse){0}, error);
}

static void test_links_are_listed_and_never_followed(void)
{
    g_auto(Fixture) fixture;
    set_up(&fixture);
    shell(&fixture, "touch held/.complete; mkdir -p " PART "/files; echo half >" PART "/files/run");
    g_autoptr(json_t) copied = copy(&fixture, NULL);
    g_assert_cmpint(json_get_integer(copied, "files"), ==, 3);
    g_assert_cmpint(json_get_integer(copied, "bytes"), ==, 10);
    g_assert_true(verify(&fixture, copied, NULL));
    shell(&fixture, "cd " PART "; test \"$(ls -A files | xargs)\" = 'run sub'; test -x files/run;"
                    "grep -qx 'l 0 ../outside link' list;"
                    "grep -qx \"f 8 $(echo weights | sha256sum | cut -c-64) sub/model\" list");
}

static void test_a_spoilt_part_is_refused(void)
{
    static const struct {
        const char *script, *complaint;
    } cases[] = {
        {"touch held/.complete;" LATER "echo more >>held/sub/model", "sub/model was changed"},
        /* On a slow machine the folder's own time would give it away first. */
        {"touch held/.complete;" LATER "echo late >held/other; touch -d @0 held",
         "other was changed"},
        {"touch held/.complete;" LATER "rm held/sub/model", "sub was changed"},
        {"touch held/.complete;" LATER "echo 2 >held/run; touch held/.complete", "into again"},
        {"truncate -s 1T held/sparse; touch held/.complete", "over the 1M"},
        {"touch held/.complete; rmdir stored", "cannot use"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Fixture) fixture;
        set_up(&fixture);
        shell(&fixture, cases[i].script);
        g_autoptr(GError) error = NULL;
        g_assert_null(copy(&fixture, &error));
        g_assert_nonnull(strstr(error->message, cases[i].complaint));
        shell(&fixture, "test ! -e " PART);
    }
}

static void test_damage_is_found(void)
{
    static const char *const scripts[] = {
        "echo weighty >files/sub/model",
        "echo more >>files/sub/model",
        ": >files/sub/model",
        "rm files/run",
        "rm -r files",
        "ln -sf ../../../../held/run files/run",
        "sed -i /model/d list",
        "rm list",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        g_auto(Fixture) fixture;
        set_up(&fixture);
        shell(&fixture, "touch held/.complete");
        g_autoptr(json_t) copied = copy(&fixture, NULL);
        g_autofree char *script = g_strconcat("cd " PART "; chmod -R u+w .; ", scripts[i], NULL);
        shell(&fixture, script);
        g_autoptr(GError) error = NULL;
        g_assert_false(verify(&fixture, copied, &error));
        g_assert_error(error, BERTH_ERROR, ERROR_INVALID);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/copy/links are never followed", test_links_are_listed_and_never_followed);
    g_test_add_func("/copy/a spoilt part is refused", test_a_spoilt_part_is_refused);
    g_test_add_func("/copy/damage is found", test_damage_is_found);
    return g_test_run();
}
