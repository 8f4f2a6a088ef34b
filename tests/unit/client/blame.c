#include "cli/blame.h"

#include <glib.h>

static void test_refusals_are_taken_apart(void)
{
    static const struct {
        const char *message, *without_line, *key, *complaint;
    } cases[] = {
        {"line 12: gpus: too many", "gpus: too many", "gpus", "too many"},
        {"max_time: item 2: bad", "max_time: item 2: bad", "max_time", "item 2: bad"},
        {"line 1: 学習: unknown key", "学習: unknown key", "学習", "unknown key"},
        {"line 3: no such queue: a", "no such queue: a"},
        {"line x: gpus: bad", "line x: gpus: bad"},
        {"line 3", "line 3"},
        {": bad", ": bad"},
        {"", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *complaint = NULL;
        g_autofree char *key = blame_find_key(cases[i].message, &complaint);
        g_assert_cmpstr(blame_skip_line(cases[i].message), ==, cases[i].without_line);
        g_assert_cmpstr(key, ==, cases[i].key);
        g_assert_cmpstr(complaint, ==, cases[i].complaint);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/blame/apart", test_refusals_are_taken_apart);
    return g_test_run();
}
