#include "engine/local/network/resolver.h"
#include "engine/local/network/subnet.h"

static void test_subnets_parse(void)
{
    static const struct {
        const char *text, *expected;
    } cases[] = {
        {"10.1.4.0/22", "10.1.4.0/22"},
        {"10.1.5.9/22", "10.1.4.0/22"},
        {"10.0.0.0/8", NULL},
        {"10.1.4.0/30", NULL},
        {"10.1.4.0", NULL},
        {"fd00::/16", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Subnet subnet;
        bool parsed = subnet_parse(cases[i].text, &subnet, NULL);
        g_autofree char *text = parsed ? subnet_format(subnet) : NULL;
        g_assert_cmpstr(text, ==, cases[i].expected);
    }
}

static void test_the_chosen_subnet_avoids_routes(void)
{
    static const struct {
        Subnet taken[3];
        const char *expected;
    } cases[] = {
        {{{0, 0}, {0, 1}}, "10.208.0.0/22"},
        {{{0x0ad00135, 32}}, "10.208.4.0/22"},
        {{{0x0a000000, 8}}, "172.24.0.0/22"},
        {{{0x0a000000, 8}, {0xac100000, 12}}, "192.168.128.0/22"},
        {{{0x0a000000, 8}, {0xac100000, 12}, {0xc0a80000, 16}}, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GArray) taken = g_array_new(false, false, sizeof(Subnet));
        g_array_append_vals(taken, cases[i].taken, G_N_ELEMENTS(cases[i].taken));
        Subnet subnet;
        g_autofree char *text =
            subnet_choose(0, taken, &subnet, NULL) ? subnet_format(subnet) : NULL;
        g_assert_cmpstr(text, ==, cases[i].expected);
    }
}

static void test_only_reachable_name_servers_are_kept(void)
{
    static const struct {
        const char *text, *expected;
    } cases[] = {
        {"nameserver 127.0.0.53\noptions edns0\n", NULL},
        {"nameserver ::1\nnameserver 0.0.0.0\nnameserver\n", NULL},
        {"# Written by DHCP\nsearch lab\nnameserver 127.0.0.1\nnameserver\t192.0.2.1 # main\r\n",
         "search lab\nnameserver 192.0.2.1\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = resolver_filter(cases[i].text, NULL);
        g_assert_cmpstr(text, ==, cases[i].expected);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/network/parse", test_subnets_parse);
    g_test_add_func("/network/choose", test_the_chosen_subnet_avoids_routes);
    g_test_add_func("/network/resolver", test_only_reachable_name_servers_are_kept);
    return g_test_run();
}
