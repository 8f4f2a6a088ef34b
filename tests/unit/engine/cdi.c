#include "engine/local/oci/cdi.h"
#include "../scratch.h"
#include "base/error.h"
#include "engine/local/oci/config.h"

#include <string.h>
#include <sys/stat.h>

static const char spec[] = "cdiVersion: 0.5.0\n"
                           "kind: nvidia.com/gpu\n"
                           "containerEdits:\n"
                           "  env: [DRIVER=stand-in]\n"
                           "  deviceNodes:\n"
                           "  - {path: /dev/nvidiactl, hostPath: /dev/null}\n"
                           "  mounts:\n"
                           "  - {hostPath: /bin/sh, containerPath: /smi, options: [ro, bind]}\n"
                           "  hooks:\n"
                           "  - {hookName: createContainer, path: /hook, args: [hook, links]}\n"
                           "devices:\n"
                           "- name: 0\n"
                           "  containerEdits:\n"
                           "    deviceNodes: [{path: /dev/nvidia0, type: c, major: 195}]\n"
                           "- name: '1'\n"
                           "  containerEdits:\n"
                           "    deviceNodes: [{path: /dev/by-index, hostPath: /dev/zero}]\n"
                           "- name: GPU-b\n"
                           "  containerEdits:\n"
                           "    deviceNodes:\n"
                           "    - {path: /dev/nvidia1, hostPath: /dev/zero, permissions: r}\n"
                           "- name: GPU-unplugged\n"
                           "  containerEdits:\n"
                           "    deviceNodes: [{path: /dev/no-such-card}]\n";

/* Reads "etc", then "run". A stand-in nvidia-ctk runs `generator`. */
static json_t *configure(const Scratch *scratch, const char *generator, const ContainerGpu *gpus,
                         size_t count, GError **error)
{
    g_autofree char *script = g_strconcat("#!/bin/sh\n", generator, NULL);
    g_autofree char *tool = scratch_path(scratch, "nvidia-ctk");
    scratch_write(scratch, "nvidia-ctk", script);
    g_assert_no_errno(chmod(tool, 0755));
    g_setenv("PATH", scratch, true);
    g_autofree char *etc = scratch_path(scratch, "etc");
    g_autofree char *run = scratch_path(scratch, "run");
    g_autoptr(Cdi) cdi = cdi_new((char *[]){etc, run, NULL}, scratch);
    g_autoptr(json_t) config = json_pack("{s:{}}", "process");
    return cdi_add_gpus(cdi, gpus, count, config, error) ? g_steal_pointer(&config) : NULL;
}

/* Joins one member of each entry of a list. */
static void expect_column(json_t *config, const char *list, const char *key, const char *expected)
{
    g_autoptr(json_t) column = json_array();
    size_t i = 0;
    json_t *entry = NULL;
    json_array_foreach (oci_config_list(config, list), i, entry) {
        json_array_append(column, key ? json_object_get(entry, key) : entry);
    }
    g_autofree char *text = g_strdelimit(json_encode(column), "\"", '\'');
    g_assert_cmpstr(text, ==, expected);
}

static void test_cards_are_found_by_uuid_before_index(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    scratch_write(scratch, "etc/nvidia.yaml", spec);
    scratch_write(scratch, "etc/broken.json", "{");
    const ContainerGpu gpus[] = {{"GPU-a", 0}, {"GPU-b", 1}};
    g_autoptr(json_t) config = configure(scratch, "exit 1", gpus, 2, NULL);
    g_assert_nonnull(config);
    expect_column(config, "linux.devices", "path",
                  "['/dev/nvidiactl','/dev/nvidia0','/dev/nvidia1']");
    expect_column(config, "linux.resources.devices", "major", "[1,195,1]");
    expect_column(config, "linux.resources.devices", "minor", "[3,0,5]");
    expect_column(config, "linux.resources.devices", "access", "['rwm','rwm','r']");
    expect_column(config, "mounts", "destination", "['/smi']");
    expect_column(config, "process.env", NULL, "['DRIVER=stand-in']");
    expect_column(config, "hooks.createContainer", NULL,
                  "[{'path':'/hook','args':['hook','links']}]");
}

#define SPEC_OF(NODE)                                                                              \
    "{\"kind\": \"nvidia.com/gpu\", \"devices\": [{\"name\": \"GPU-b\", \"containerEdits\": "      \
    "{\"deviceNodes\": [{\"path\": \"" NODE "\"}]}}]}"

static void test_a_later_folder_wins(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    scratch_write(scratch, "etc/nvidia.yaml", spec);
    scratch_write(scratch, "run/nvidia.json", SPEC_OF("/dev/full"));
    g_autoptr(json_t) config = configure(scratch, "exit 1", &(ContainerGpu){"GPU-b", 1}, 1, NULL);
    expect_column(config, "linux.devices", "path", "['/dev/full']");
}

static void test_a_missing_file_is_generated(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autoptr(json_t) config =
        configure(scratch, "echo '" SPEC_OF("/dev/full") "'", &(ContainerGpu){"GPU-b", 1}, 1, NULL);
    expect_column(config, "linux.devices", "path", "['/dev/full']");
}

static void test_simulated_cards_need_nothing(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    scratch_write(scratch, "etc/nvidia.yaml", spec);
    const ContainerGpu gpu = {"sim-0", 0, .simulated = true};
    g_autoptr(json_t) config = configure(scratch, "exit 1", &gpu, 1, NULL);
    expect_column(config, "linux.devices", "path", "[]");
}

static void test_failures_say_what_to_do(void)
{
    static const struct {
        ContainerGpu gpu;
        const char *generator, *message;
    } cases[] = {
        {{"GPU-new", 7}, "echo {}", "no CDI file describes GPU 7 (GPU-new): run `nvidia-ctk *"},
        {{"GPU-new", 7}, "echo no driver >&2; exit 1", "*GPU 7*failed: no driver"},
        {{"GPU-unplugged", 2}, "exit 1", "*out of date*nvidia-ctk*/dev/no-such-card*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Scratch) scratch = scratch_new();
        scratch_write(scratch, "etc/nvidia.yaml", spec);
        g_autoptr(GError) error = NULL;
        g_assert_null(configure(scratch, cases[i].generator, &cases[i].gpu, 1, &error));
        g_assert_error(error, BERTH_ERROR, ERROR_NOT_FOUND);
        g_assert_true(g_pattern_match_simple(cases[i].message, error->message));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cdi/merge", test_cards_are_found_by_uuid_before_index);
    g_test_add_func("/cdi/precedence", test_a_later_folder_wins);
    g_test_add_func("/cdi/generate", test_a_missing_file_is_generated);
    g_test_add_func("/cdi/simulated", test_simulated_cards_need_nothing);
    g_test_add_func("/cdi/failures", test_failures_say_what_to_do);
    return g_test_run();
}
