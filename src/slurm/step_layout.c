#include "slurm/step_layout.h"

#include "base/error.h"
#include "slurm/hostlist.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    OVERCOMMITTED_TASKS_MAX = 512 /* On a node, as in Slurm. */
};

typedef struct {
    int index, capacity;
    bool required;
} Candidate;

/* By its whole name or its host name; -1 if it is not the job's. */
static int find_node(const JobNodes *job, const char *name)
{
    int found = -1;
    for (int i = job->count; i-- > 0;) {
        const char *rest =
            g_str_has_prefix(job->names[i], name) ? job->names[i] + strlen(name) : "-";
        if (!*rest) {
            return i;
        }
        found = *rest == '.' ? i : found;
    }
    return found;
}

/* Those that the step may have, in the job's order. */
static GArray *list_candidates(const StepWish *wish, const JobNodes *job)
{
    g_autofree bool *required = g_new0(bool, job->count + 1);
    g_autofree bool *excluded = g_new0(bool, job->count + 1);
    for (char **name = wish->nodes; *name; name++) {
        required[find_node(job, *name) + 1] = true;
    }
    for (char **name = wish->excluded; *name; name++) {
        excluded[find_node(job, *name) + 1] = true;
    }
    GArray *candidates = g_array_new(false, false, sizeof(Candidate));
    for (int i = (int)wish->first_node; i < job->count; i++) {
        if (!excluded[i + 1]) {
            g_array_append_vals(candidates, &(Candidate){i, 0, required[i + 1]}, 1);
        }
    }
    return candidates;
}

/* Without its part of a total. */
static int64_t gpus_for(const StepWish *wish, const JobNodes *job, int64_t tasks)
{
    if (wish->gpus_per_node == ALL_GPUS) {
        return gpus_count(job->each.gpus);
    }
    return MAX(MAX(wish->gpus_per_node, wish->gpus_per_task * tasks), wish->gpus > 0);
}

static int64_t cpus_for(const StepWish *wish, const JobNodes *job, int64_t tasks, int64_t gpus)
{
    int64_t needed = MAX((wish->overcommit ? 1 : tasks) * MAX(wish->cpus_per_task, 1),
                         gpus * wish->cpus_per_gpu);
    return wish->exact ? needed : MAX(needed, job->each.cpus);
}

/* False if `room` is too little. */
static bool take_share(const StepWish *wish, const JobNodes *job, int64_t tasks, int64_t gpus,
                       NodeRoom room, NodeRoom *share)
{
    int64_t cpus = cpus_for(wish, job, tasks, gpus);
    if (cpus > room.cpus || gpus > gpus_count(room.gpus)) {
        return false;
    }
    int64_t memory_mib = MAX(wish->memory_mib,
                             MAX(cpus * wish->memory_per_cpu_mib, gpus * wish->memory_per_gpu_mib));
    *share = (NodeRoom){(int)cpus, gpus_first(room.gpus, gpus), memory_mib};
    return memory_mib <= room.memory_mib;
}

static int capacity_of(const StepWish *wish, const JobNodes *job, NodeRoom room)
{
    int64_t most =
        MIN(wish->tasks_per_node ?: wish->tasks, MAX(OVERCOMMITTED_TASKS_MAX, job->each.cpus));
    int tasks = 0;
    while (tasks < most &&
           take_share(wish, job, tasks + 1, gpus_for(wish, job, tasks + 1), room, &(NodeRoom){0})) {
        tasks++;
    }
    return tasks;
}

static int by_fitness(const void *a, const void *b)
{
    const Candidate *one = a, *other = b;
    return other->required - one->required ?: other->capacity - one->capacity
                                           ?: one->index - other->index;
}

static int by_index(const void *a, const void *b)
{
    return ((const Candidate *)a)->index - ((const Candidate *)b)->index;
}

/* Leaves only the chosen ones. */
static bool choose_nodes(const StepWish *wish, const JobNodes *job, const NodeRoom *free,
                         GArray *candidates)
{
    Candidate *all = (Candidate *)candidates->data;
    for (guint i = 0; i < candidates->len; i++) {
        all[i].capacity = capacity_of(wish, job, free ? free[all[i].index] : job->each);
    }
    g_array_sort(candidates, by_fitness);
    guint count = 0;
    for (; count < MIN(candidates->len, wish->most_nodes) && all[count].capacity; count++) {
    }
    bool lacks_required =
        count < wish->most_nodes && count < candidates->len && all[count].required;
    g_array_set_size(candidates, count);
    g_array_sort(candidates, by_index);
    return count >= wish->least_nodes && !lacks_required;
}

/* A task for each node in turn, as long as it has room. Packing fills them after the first. */
static bool count_tasks(const StepWish *wish, const Candidate *chosen, StepLayout *layout)
{
    int dealt = 0;
    for (int round = 0, before = -1; dealt > before && dealt < layout->task_count; round++) {
        before = dealt;
        for (int i = 0; i < layout->node_count; i++) {
            int room = MIN(chosen[i].capacity - layout->nodes[i].tasks, layout->task_count - dealt);
            int more = wish->pack && round > 0 ? room : MIN(room, 1);
            layout->nodes[i].tasks += more;
            dealt += more;
        }
    }
    return dealt == layout->task_count;
}

/* Each node in turn gets the next few numbers. */
static void number_tasks(const StepWish *wish, StepLayout *layout)
{
    int64_t few = wish->deal == DEAL_CYCLIC ? 1 : wish->plane ?: layout->task_count;
    g_autofree int *numbered = g_new0(int, layout->node_count);
    for (int task = 0, i = 0; task < layout->task_count; i = (i + 1) % layout->node_count) {
        for (int taken = 0; taken < few && numbered[i] < layout->nodes[i].tasks; taken++) {
            layout->homes[task++] = i;
            numbered[i]++;
        }
    }
}

static bool follow_list(const StepWish *wish, const JobNodes *job, const Candidate *chosen,
                        StepLayout *layout)
{
    for (int task = 0; task < layout->task_count; task++) {
        const Candidate key = {find_node(job, wish->nodes[task])};
        const Candidate *home = bsearch(&key, chosen, layout->node_count, sizeof key, by_index);
        if (!home || ++layout->nodes[home - chosen].tasks > home->capacity) {
            return false;
        }
        layout->homes[task] = (int)(home - chosen);
    }
    return true;
}

/* A total of GPUs is made up one at a time, by each node in turn that has another. */
static bool take_shares(const StepWish *wish, const JobNodes *job, const NodeRoom *free,
                        StepLayout *layout)
{
    int64_t total = 0, before = -1;
    for (int round = 0; round == 0 || (total > before && total < wish->gpus); round++) {
        before = total;
        for (int i = 0; i < layout->node_count && (round == 0 || total < wish->gpus); i++) {
            StepNode *node = &layout->nodes[i];
            int had = gpus_count(node->share.gpus);
            int64_t gpus = round ? had + 1 : gpus_for(wish, job, node->tasks);
            NodeRoom share;
            if (take_share(wish, job, node->tasks, gpus, free ? free[node->index] : job->each,
                           &share)) {
                node->share = share;
                total += gpus - had;
            }
        }
    }
    return total >= wish->gpus;
}

StepLayout *step_layout_find(const StepWish *wish, const JobNodes *job, const NodeRoom *free)
{
    const NodeRoom *rooms = wish->overlap ? NULL : free;
    g_autoptr(GArray) candidates = list_candidates(wish, job);
    if (!choose_nodes(wish, job, rooms, candidates)) {
        return NULL;
    }
    const Candidate *chosen = (const Candidate *)candidates->data;
    g_autoptr(StepLayout) layout = g_new(StepLayout, 1);
    *layout = (StepLayout){(int)candidates->len, (int)wish->tasks,
                           g_new0(StepNode, candidates->len), g_new0(int, wish->tasks)};
    for (int i = 0; i < layout->node_count; i++) {
        layout->nodes[i].index = chosen[i].index;
    }
    bool is_listed = wish->deal == DEAL_ARBITRARY;
    if (!(is_listed ? follow_list(wish, job, chosen, layout) : count_tasks(wish, chosen, layout)) ||
        !take_shares(wish, job, rooms, layout)) {
        return NULL;
    }
    if (!is_listed) {
        number_tasks(wish, layout);
    }
    return g_steal_pointer(&layout);
}

static bool settle_nodes(StepWish *wish, const JobNodes *job, GError **error)
{
    for (char **name = wish->nodes; *name; name++) {
        if (find_node(job, *name) < 0) {
            return fail(error, ERROR_CONFLICT,
                        "Requested node configuration is not available: %s is not in the job",
                        *name);
        }
    }
    g_autoptr(GArray) candidates = list_candidates(wish, job);
    int64_t required = 0;
    for (guint i = 0; i < candidates->len; i++) {
        required += g_array_index(candidates, Candidate, i).required;
    }
    if (wish->least_nodes > job->count) {
        return fail(error, ERROR_INVALID, "Only allocated %d nodes asked for %" PRId64, job->count,
                    wish->least_nodes);
    }
    if (candidates->len < MAX(wish->least_nodes, 1) || (*wish->nodes && !required)) {
        return fail(error, ERROR_CONFLICT,
                    "Requested node configuration is not available: --exclude or --relative "
                    "leaves too few of the job's nodes");
    }
    if (required && (!wish->least_nodes || wish->deal == DEAL_ARBITRARY)) {
        wish->most_nodes = required;
    }
    wish->most_nodes = MIN(wish->most_nodes ?: job->count, candidates->len);
    return true;
}

static int64_t default_tasks(const StepWish *wish, const JobNodes *job)
{
    int64_t nodes = wish->most_nodes;
    if (wish->tasks_per_node) {
        return nodes * wish->tasks_per_node;
    }
    if (wish->tasks_per_gpu) {
        return wish->tasks_per_gpu * (wish->gpus ?: nodes * MAX(gpus_for(wish, job, 1), 1));
    }
    if (wish->gpus && wish->gpus_per_task) {
        return MAX(wish->gpus / wish->gpus_per_task, 1);
    }
    return nodes * (wish->cpus_per_task ? MAX(job->each.cpus / wish->cpus_per_task, 1) : 1);
}

static void settle_tasks(StepWish *wish, const JobNodes *job, GPtrArray *warnings)
{
    /* Tasks that are counted by the nodes need all of those. */
    if (!wish->tasks && wish->least_nodes) {
        wish->least_nodes = wish->most_nodes;
    }
    int64_t listed = wish->deal == DEAL_ARBITRARY ? g_strv_length(wish->nodes) : 0;
    wish->tasks =
        listed ? MIN(wish->tasks ?: listed, listed) : (wish->tasks ?: default_tasks(wish, job));
    if (wish->tasks < wish->least_nodes) {
        g_ptr_array_add(warnings, g_strdup_printf("can't run %" PRId64 " processes on %" PRId64
                                                  " nodes, setting nnodes to %" PRId64,
                                                  wish->tasks, wish->least_nodes, wish->tasks));
    }
    wish->most_nodes = MIN(wish->most_nodes, MIN(wish->tasks, wish->gpus ?: wish->tasks));
    wish->least_nodes = MIN(wish->least_nodes ?: wish->most_nodes, wish->most_nodes);
    if (wish->tasks_per_node && wish->tasks > wish->tasks_per_node * wish->most_nodes) {
        g_ptr_array_add(warnings,
                        g_strdup_printf("can't honor --ntasks-per-node set to %" PRId64
                                        " which doesn't match the requested tasks %" PRId64
                                        " with the number of requested nodes %" PRId64
                                        ". Ignoring --ntasks-per-node.",
                                        wish->tasks_per_node, wish->tasks, wish->most_nodes));
        wish->tasks_per_node = 0;
    }
}

static bool fits_when_idle(const StepWish *wish, const JobNodes *job)
{
    int64_t most = wish->most_nodes * MAX(OVERCOMMITTED_TASKS_MAX, job->each.cpus);
    g_autoptr(StepLayout) layout = wish->tasks <= most ? step_layout_find(wish, job, NULL) : NULL;
    return layout;
}

/* Finds what is short by doing without one thing after another. */
static bool explain_misfit(const StepWish *wish, const JobNodes *job, GError **error)
{
    StepWish less = *wish;
    less.memory_mib = less.memory_per_cpu_mib = less.memory_per_gpu_mib = 0;
    if (fits_when_idle(&less, job)) {
        return fail(error, ERROR_CONFLICT, "Memory required by task is not available");
    }
    less.gpus = less.gpus_per_node = less.gpus_per_task = 0;
    return fail(error, ERROR_CONFLICT,
                fits_when_idle(&less, job) && !wish->cpus_per_gpu
                    ? "Invalid generic resource (gres) specification"
                    : "More processors requested than permitted");
}

bool step_layout_settle(StepWish *wish, const JobNodes *job, GPtrArray *warnings, GError **error)
{
    if (!settle_nodes(wish, job, error)) {
        return false;
    }
    settle_tasks(wish, job, warnings);
    return fits_when_idle(wish, job) || explain_misfit(wish, job, error);
}

static void charge(const StepLayout *layout, NodeRoom *free, int sign)
{
    for (int i = 0; i < layout->node_count; i++) {
        const StepNode *node = &layout->nodes[i];
        free[node->index].cpus += sign * node->share.cpus;
        free[node->index].gpus ^= node->share.gpus;
        free[node->index].memory_mib += sign * node->share.memory_mib;
    }
}

void step_layout_take(const StepLayout *layout, NodeRoom *free)
{
    charge(layout, free, -1);
}

void step_layout_give_back(const StepLayout *layout, NodeRoom *free)
{
    charge(layout, free, 1);
}

char *step_layout_list_nodes(const StepLayout *layout, const JobNodes *job)
{
    g_autofree char **names = g_new0(char *, layout->node_count + 1);
    for (int i = 0; i < layout->node_count; i++) {
        names[i] = job->names[layout->nodes[i].index];
    }
    return hostlist_compress(names);
}

void step_layout_free(StepLayout *layout)
{
    g_free(layout->nodes);
    g_free(layout->homes);
    g_free(layout);
}
