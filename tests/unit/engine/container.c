/* What a container is told about itself: its OCI config and its GPUs. */
#include "../scratch.h"
#include "base/error.h"
#include "base/units.h"
#include "engine/gpu_variables.h"
#include "engine/local/oci/config.h"

#include <stdlib.h>

static json_t *configure(const ContainerMount *mount, const char *state, GError **error)
{
    const ContainerSpec spec = {
        .hostname = "job-1",
        .argv = (char *[]){"/launcher", NULL},
        .memory_bytes = 2 * GIB,
        .mounts = mount,
        .mount_count = mount ? 1 : 0,
    };
    const Image image = {
        .env = (char *[]){"PATH=/opt/bin", "A=b=c", "broken", NULL},
        .trees = (char *[]){"/usr", NULL},
    };
    g_autoptr(json_t) views = json_object();
    const ConfigParts parts = {&image, "/rootfs", "/net", "/berth/1", views, state};
    return oci_config_new(&spec, &parts, error);
}

static const json_t *last_mount(json_t *config)
{
    const json_t *mounts = oci_config_list(config, "mounts");
    return json_array_get(mounts, json_array_size(mounts) - 1);
}

static void test_the_images_variables_lie_over_the_defaults(void)
{
    g_autoptr(json_t) config = configure(NULL, "/state", NULL);
    g_auto(GStrv) env = json_to_strv(oci_config_list(config, "process.env"));
    g_assert_cmpstrv(env, ((const char *[]){"PATH=/opt/bin", "A=b=c", NULL}));
}

static void test_the_state_folder_is_covered_wherever_it_would_show(void)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autofree char *shared = realpath(scratch, NULL);
    g_autofree char *state = g_build_filename(shared, "berth", NULL);
    g_autofree char *work = scratch_path(shared, "berth/work/.");
    const struct {
        const ContainerMount *mount;
        const char *state, *type, *target;
    } cases[] = {
        {NULL, "/usr/local/berth", "tmpfs", "/usr/local/berth"},
        {&(ContainerMount){shared, "/data"}, state, "tmpfs", "/data/berth"},
        {&(ContainerMount){work, "/work"}, state, "bind", "/work"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) config = configure(cases[i].mount, cases[i].state, NULL);
        g_assert_cmpstr(json_get_text(last_mount(config), "type"), ==, cases[i].type);
        g_assert_cmpstr(json_get_text(last_mount(config), "destination"), ==, cases[i].target);
    }
}

static void test_a_missing_source_is_named(void)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(configure(&(ContainerMount){"/no/such/folder", "/data"}, "/state", &error));
    g_assert_error(error, BERTH_ERROR, ERROR_NOT_FOUND);
    g_assert_true(g_str_has_prefix(error->message, "cannot mount /no/such/folder: "));
}

static void test_gpu_variables_fit_the_kind_of_card(void)
{
    static const ContainerGpu real[] = {{"GPU-a", 3}, {"GPU-b", 5}};
    static const ContainerGpu simulated[] = {{"sim-3", 3, true}, {"sim-5", 5, true}};
    static const struct {
        const ContainerGpu *gpus;
        bool isolated;
        const char *berth, *cuda, *nvidia;
    } cases[] = {
        {NULL, true, "", "", "void"},
        {real, true, "GPU-a,GPU-b", "0,1", "GPU-a,GPU-b"},
        {real, false, "GPU-a,GPU-b", "GPU-a,GPU-b", "GPU-a,GPU-b"},
        {simulated, true, "sim-3,sim-5", "3,5", "void"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const ContainerSpec spec = {.gpus = cases[i].gpus, .gpu_count = cases[i].gpus ? 2 : 0};
        GStrv of_image = g_environ_setenv(NULL, "NVIDIA_VISIBLE_DEVICES", "all", true);
        g_auto(GStrv) env = gpu_variables_set(of_image, &spec, cases[i].isolated);
        g_assert_cmpstr(g_environ_getenv(env, "BERTH_GPUS"), ==, cases[i].berth);
        g_assert_cmpstr(g_environ_getenv(env, "CUDA_VISIBLE_DEVICES"), ==, cases[i].cuda);
        g_assert_cmpstr(g_environ_getenv(env, "NVIDIA_VISIBLE_DEVICES"), ==, cases[i].nvidia);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/container/variables", test_the_images_variables_lie_over_the_defaults);
    g_test_add_func("/container/state", test_the_state_folder_is_covered_wherever_it_would_show);
    g_test_add_func("/container/missing-source", test_a_missing_source_is_named);
    g_test_add_func("/container/gpus", test_gpu_variables_fit_the_kind_of_card);
    return g_test_run();
}
