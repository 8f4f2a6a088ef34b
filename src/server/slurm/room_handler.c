/* Each pool's part of each node, from which sbatch works out how many nodes to ask for. */
#include "sched/survey.h"
#include "server/jobs/queue.h"
#include "server/policy/amounts.h"
#include "server/slurm/submitting.h"

static void add_part(const PoolPart *part, void *items)
{
    json_array_append_new(
        items, json_pack("{ss ss so so so so}", "node", part->node, "pool", part->pool, "labels",
                         json_from_strv(part->labels), "gpu_model", json_text(part->gpu_model),
                         "size", amounts_to_json(part->size), "free", amounts_to_json(part->free)));
}

static json_t *list_parts(Queue *queue)
{
    json_t *items = json_array();
    g_auto(QueueLock) locked = queue_lock(queue);
    scheduler_each_part(locked.scheduler, add_part, items);
    return items;
}

bool list_room(Call *call, GError **error G_GNUC_UNUSED)
{
    return call_reply(call, 200, json_pack("{so}", "parts", list_parts(call->server->queue)));
}
