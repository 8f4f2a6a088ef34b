#include "server/gangs/fabric.h"

#include "base/variables.h"

bool fabric_has_rdma(const PoolRule *pool)
{
    return pool && pool->fabric != FABRIC_ETHERNET;
}

void fabric_add_variables(const PoolRule *pool, json_t *variables)
{
    if (pool) {
        variables_set_text(variables, "NCCL_SOCKET_IFNAME", pool->network_interface);
    }
    if (pool && pool->fabric == FABRIC_ROCE) {
        variables_set_number(variables, "NCCL_IB_GID_INDEX", pool->roce_gid_index);
        variables_set_number(variables, "NCCL_IB_TC", pool->roce_traffic_class);
        /* Each ring keeps to one rail, since a site's rails are often subnets with no route
         * between. */
        variables_set_text(variables, "NCCL_CROSS_NIC", "0");
    }
}
