#include "server/images/reference.h"

#define DIGEST "@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void test_names_are_completed_as_docker_does(void)
{
    static const char *const cases[][2] = {
        {"python", "docker.io/library/python:latest"},
        {"python:3.12", "docker.io/library/python:3.12"},
        {"team/trainer:V2", "docker.io/team/trainer:V2"},
        {"registry.example/a/b-c", "registry.example/a/b-c:latest"},
        {"localhost/a", "localhost/a:latest"},
        {"box:5000/a:1", "box:5000/a:1"},
        {"python:3" DIGEST, "docker.io/library/python" DIGEST},
        {"Python", NULL},
        {"", NULL},
        {"-flag", NULL},
        {"a/../b", NULL},
        {"a\n", NULL},
        {"dir:/etc", NULL},
        {"user@registry.example/a", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *reference = reference_complete(cases[i][0], NULL);
        g_assert_cmpstr(reference, ==, cases[i][1]);
    }
}

static void test_only_real_loopback_counts_as_loopback(void)
{
    g_assert_true(registry_is_loopback("localhost:5000"));
    g_assert_true(registry_is_loopback("127.0.0.2"));
    g_assert_false(registry_is_loopback("127.0.0.1.example"));
    g_assert_false(registry_is_loopback("localhost.example:5000"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/names-are-completed-as-docker-does", test_names_are_completed_as_docker_does);
    g_test_add_func("/only-real-loopback-counts-as-loopback",
                    test_only_real_loopback_counts_as_loopback);
    return g_test_run();
}
