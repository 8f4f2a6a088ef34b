#include "engine/local/network/subnet.h"

#include "base/error.h"

#include <arpa/inet.h>

#define ADDRESS(a, b, c) ((uint32_t)(a) << 24 | (b) << 16 | (c) << 8)

enum {
    /* As many addresses as a bridge has ports. */
    CHOSEN_PREFIX_LENGTH = 22,
    /* Anything wider is a default route in disguise, such as the 0.0.0.0/1 of a VPN. */
    WIDEST_REAL_PREFIX_LENGTH = 8,
};

bool subnet_parse(const char *text, Subnet *subnet, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    struct in_addr address;
    guint64 length = 0;
    if (g_strv_length(parts) != 2 || inet_pton(AF_INET, parts[0], &address) != 1 ||
        !g_ascii_string_to_unsigned(parts[1], 10, 16, 28, &length, NULL)) {
        return fail(error, ERROR_INVALID,
                    "\"%s\" is not an IPv4 subnet from /16 to /28, such as 10.210.0.0/22", text);
    }
    *subnet = (Subnet){ntohl(address.s_addr) & UINT32_MAX << (32 - length), (int)length};
    return true;
}

char *address_format(uint32_t address)
{
    return g_strdup_printf("%u.%u.%u.%u", address >> 24, address >> 16 & 0xff, address >> 8 & 0xff,
                           address & 0xff);
}

char *subnet_format(Subnet subnet)
{
    g_autofree char *base = address_format(subnet.base);
    return g_strdup_printf("%s/%d", base, subnet.prefix_length);
}

uint32_t subnet_size(Subnet subnet)
{
    return UINT32_C(1) << (32 - subnet.prefix_length);
}

bool subnet_is_free(Subnet subnet, const GArray *taken)
{
    for (guint i = 0; i < taken->len; i++) {
        Subnet other = g_array_index(taken, Subnet, i);
        int shared = MIN(subnet.prefix_length, other.prefix_length);
        if (shared >= WIDEST_REAL_PREFIX_LENGTH && !((subnet.base ^ other.base) >> (32 - shared))) {
            return false;
        }
    }
    return true;
}

bool subnet_choose(uint32_t seed, const GArray *taken, Subnet *subnet, GError **error)
{
    /* The parts of the private ranges that sites, Docker and Kubernetes take last. */
    static const Subnet ranges[] = {
        {ADDRESS(10, 208, 0), 12},
        {ADDRESS(172, 24, 0), 13},
        {ADDRESS(192, 168, 128), 17},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        Subnet candidate = {.prefix_length = CHOSEN_PREFIX_LENGTH};
        uint32_t count = subnet_size(ranges[i]) / subnet_size(candidate);
        for (uint32_t step = 0; step < count; step++) {
            candidate.base = ranges[i].base + (seed + step) % count * subnet_size(candidate);
            if (subnet_is_free(candidate, taken)) {
                *subnet = candidate;
                return true;
            }
        }
    }
    return fail(error, ERROR_CONFLICT,
                "this machine has routes to every private range; set a subnet for workers in the "
                "server's configuration");
}
