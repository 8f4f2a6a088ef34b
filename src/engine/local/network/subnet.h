/* IPv4 ranges, and the choice of one for the workers. Addresses are in host order. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t base;
    int prefix_length;
} Subnet;

/* Accepts "10.1.0.0/22", from /16 to /28. */
bool subnet_parse(const char *text, Subnet *subnet, GError **error);
char *subnet_format(Subnet subnet);
char *address_format(uint32_t address);

uint32_t subnet_size(Subnet subnet);

/* Whether it overlaps none of `taken`, an array of Subnet. */
bool subnet_is_free(Subnet subnet, const GArray *taken);

/* A free private subnet. The seed spreads servers that choose at the same moment. */
bool subnet_choose(uint32_t seed, const GArray *taken, Subnet *subnet, GError **error);
