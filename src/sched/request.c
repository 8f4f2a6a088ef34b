#include "sched/request.h"

#include "base/order.h"

#include <stdlib.h>
#include <string.h>

static const char *const priority_names[PRIORITY_COUNT] = {"normal", "high", "highest", "urgent"};

static int ordinary_workers(const Request *request)
{
    return request->workers - request->chief.count - request->ps.count;
}

Resources request_total(const Request *request)
{
    Resources total = {0};
    resources_add(&total, request->each, ordinary_workers(request));
    if (request_has_roles(request)) {
        resources_add(&total, request->chief.each, request->chief.count);
        resources_add(&total, request->ps.each, request->ps.count);
    }
    return total;
}

Crew request_crew(const Request *request, Role role)
{
    if (role == ROLE_WORKER) {
        return (Crew){ordinary_workers(request), request->each, request->gpu_memory_bytes};
    }
    return role == ROLE_CHIEF ? request->chief : request->ps;
}

void request_set_amounts(Request *request, Role role, Crew crew)
{
    if (role == ROLE_WORKER) {
        request->each = crew.each;
        request->gpu_memory_bytes = crew.gpu_memory_bytes;
    } else {
        Crew *own = role == ROLE_CHIEF ? &request->chief : &request->ps;
        *own = (Crew){own->count, crew.each, crew.gpu_memory_bytes};
    }
}

Role request_role_of(const Request *request, int rank)
{
    if (rank < request->chief.count) {
        return ROLE_CHIEF;
    }
    return rank < request->workers - request->ps.count ? ROLE_WORKER : ROLE_PS;
}

Resources request_of_rank(const Request *request, int rank)
{
    return request_crew(request, request_role_of(request, rank)).each;
}

Request request_for_crew(const Request *request, Role role)
{
    Crew crew = request_crew(request, role);
    Request alone = *request;
    alone.workers = crew.count;
    alone.chief = alone.ps = (Crew){0};
    request_set_amounts(&alone, ROLE_WORKER, crew);
    return alone;
}

static bool ask_alike(const Crew *a, const Crew *b)
{
    return memcmp(a->each.of, b->each.of, sizeof a->each.of) == 0 &&
           a->gpu_memory_bytes == b->gpu_memory_bytes;
}

bool crews_equal(const Crew *a, const Crew *b)
{
    return a->count == b->count && (a->count == 0 || ask_alike(a, b));
}

Parts request_parts(const Request *request)
{
    Parts parts = {0};
    int rank = 0;
    for (Role role = 0; role < ROLE_COUNT; role++) {
        Crew crew = request_crew(request, role);
        if (role == ROLE_WORKER && parts.count > 0 && ask_alike(&crew, &request->chief)) {
            parts.of[0].request.workers += crew.count;
        } else if (crew.count > 0) {
            parts.of[parts.count++] = (Part){request_for_crew(request, role), rank};
        }
        rank += crew.count;
    }
    return parts;
}

static int by_cost(const void *a, const void *b)
{
    const Part *first = a, *second = b;
    Resources one = first->request.each, other = second->request.each;
    int order = compare_numbers(other.gpu_milli, one.gpu_milli)
                    ?: compare_reals(resources_cost(other), resources_cost(one));
    return order ?: compare_numbers(first->first_rank, second->first_rank);
}

Parts request_parts_by_cost(const Request *request)
{
    Parts parts = request_parts(request);
    qsort(parts.of, parts.count, sizeof(Part), by_cost);
    return parts;
}

json_t *request_roles_to_json(const Request *request)
{
    if (!request_has_roles(request)) {
        return json_null();
    }
    json_t *roles = json_object();
    for (Role role = 0; role < ROLE_COUNT; role++) {
        Crew crew = request_crew(request, role);
        /* clang-format off */
        json_t *json = json_pack("{si so so so sI}",
                                 "count", crew.count,
                                 "gpus", json_milli(crew.each.gpu_milli),
                                 "gpu_memory_bytes", json_integer_or_null(crew.gpu_memory_bytes),
                                 "cpus", json_milli(crew.each.cpu_milli),
                                 "memory_bytes", (json_int_t)crew.each.memory_bytes);
        /* clang-format on */
        json_object_set_new(roles, role_name(role), json);
    }
    return roles;
}

void request_read_roles(Request *request, const json_t *roles)
{
    if (!json_is_object(roles)) {
        return;
    }
    for (Role role = 0; role < ROLE_COUNT; role++) {
        const json_t *json = json_object_get(roles, role_name(role));
        Crew crew = {.each = {.gpu_milli = json_get_milli(json, "gpus"),
                              .cpu_milli = json_get_milli(json, "cpus"),
                              .memory_bytes = json_get_integer(json, "memory_bytes")},
                     .gpu_memory_bytes = json_get_integer(json, "gpu_memory_bytes")};
        request_set_amounts(request, role, crew);
    }
    request->chief.count = 1;
    request->ps.count = (int)json_get_integer(json_object_get(roles, role_name(ROLE_PS)), "count");
}

char *request_encode_roles(const Request *request)
{
    g_autoptr(json_t) roles = request_roles_to_json(request);
    return json_is_null(roles) ? NULL : json_encode(roles);
}

void request_decode_roles(Request *request, const char *text)
{
    g_autoptr(json_t) roles = text ? json_loads(text, 0, NULL) : NULL;
    request_read_roles(request, roles);
}

bool request_rank_shares_card(const Request *request, int rank)
{
    return request_of_rank(request, rank).gpu_milli % 1000 != 0;
}

CardShare request_share_of_card(const Request *request, int rank, int64_t card_bytes)
{
    Crew crew = request_crew(request, request_role_of(request, rank));
    if (crew.each.gpu_milli >= 1000) {
        return (CardShare){1000, card_bytes};
    }
    if (!crew.gpu_memory_bytes || !card_bytes) {
        return (CardShare){crew.each.gpu_milli,
                           crew.gpu_memory_bytes ?: card_bytes * crew.each.gpu_milli / 1000};
    }
    return (CardShare){CLAMP(crew.gpu_memory_bytes * 1000 / card_bytes, 1, 1000),
                       crew.gpu_memory_bytes};
}

bool request_is_fraction(const Request *request)
{
    return request->each.gpu_milli % 1000 != 0;
}

bool request_is_large(const Request *request)
{
    return request->workers > 1 || request->each.gpu_milli > 1000;
}

/* By whole words, so that "A10" is not found in "A100". */
static bool holds_words(const char *name, const char *words, size_t length)
{
    for (const char *at = name; *at; at++) {
        if ((at == name || !g_ascii_isalnum(at[-1])) &&
            g_ascii_strncasecmp(at, words, length) == 0 && !g_ascii_isalnum(at[length])) {
            return true;
        }
    }
    return false;
}

bool gpu_model_matches(const char *wanted, const char *name)
{
    if (!wanted) {
        return true;
    }
    while (*wanted) {
        size_t length = strcspn(wanted, "|");
        if (length > 0 && holds_words(name, wanted, length)) {
            return true;
        }
        wanted += length + (wanted[length] == '|');
    }
    return false;
}

const char *priority_name(Priority priority)
{
    return priority_names[priority];
}

bool priority_parse(const char *name, Priority *priority)
{
    for (Priority candidate = 0; candidate < PRIORITY_COUNT; candidate++) {
        if (g_strcmp0(priority_names[candidate], name) == 0) {
            *priority = candidate;
            return true;
        }
    }
    return false;
}

Placement *placement_new(int count)
{
    Placement *placement = g_malloc0(sizeof *placement + count * sizeof(WorkerPlace));
    placement->count = count;
    return placement;
}

Placement *placement_copy(const Placement *placement)
{
    Placement *copy = placement_new(placement->count);
    for (int rank = 0; rank < copy->count; rank++) {
        const WorkerPlace *place = &placement->workers[rank];
        copy->workers[rank] = (WorkerPlace){g_strdup(place->node), g_strdupv(place->gpus)};
    }
    return copy;
}

void placement_free(Placement *placement)
{
    for (int rank = 0; rank < placement->count; rank++) {
        g_free(placement->workers[rank].node);
        g_strfreev(placement->workers[rank].gpus);
    }
    g_free(placement);
}
