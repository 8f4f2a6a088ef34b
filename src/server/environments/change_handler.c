/* Changing an environment's settings: while it runs if that can be done, and else by a restart. */
#include "server/environments/calls.h"
#include "server/environments/handlers.h"
#include "server/environments/life.h"
#include "server/environments/resize.h"
#include "server/environments/settings.h"

typedef enum {
    RESTART_IF_NEEDED,
    RESTART_ALWAYS,
    RESTART_LATER,
} Restart;

typedef enum {
    WAY_STORE,
    WAY_RESIZE,
    WAY_RESTART,
} Way;

typedef struct {
    Call *call;
    int restart;   /* A Restart. */
    bool replaces; /* The body is all of the settings. */
} Amendment;

static json_t *amend(const Amendment *amendment, const Environment *environment, GError **error)
{
    return settings_amend(amendment->replaces ? NULL : environment->spec, amendment->call->body,
                          (const char *const[]){NULL}, error);
}

static bool differ(const json_t *one, const json_t *other, const char *key)
{
    const json_t *a = json_object_get(one, key), *b = json_object_get(other, key);
    return a != b && !json_equal(a, b);
}

/* Naming the same image again asks for what its tag now stands for. */
static bool changes_image(const Amendment *amendment, const json_t *before, const json_t *after)
{
    return differ(before, after, "image") ||
           (!amendment->replaces && json_object_get(amendment->call->body->root, "image"));
}

static Way choose_way(const Amendment *amendment, const Environment *environment,
                      const json_t *settings)
{
    if (!environment_is_wanted(environment) || amendment->restart == RESTART_LATER) {
        return WAY_STORE;
    }
    static const char *const live_keys[] = {"cpus", "memory"};
    g_autoptr(json_t) rest = json_copy((json_t *)settings),
                      rest_before = json_copy(environment->spec);
    g_autoptr(json_t) in_force = settings_of_job_spec(environment->job->spec_json);
    bool resizes = false;
    for (size_t i = 0; i < G_N_ELEMENTS(live_keys); i++) {
        /* Only the scheduler knows a default. */
        if (json_object_get(settings, live_keys[i])) {
            resizes |= differ(in_force, settings, live_keys[i]);
            json_object_del(rest, live_keys[i]);
            json_object_del(rest_before, live_keys[i]);
        }
    }
    if (amendment->restart == RESTART_ALWAYS || !json_equal(rest, rest_before) ||
        changes_image(amendment, environment->spec, settings) ||
        (resizes && environment->job->state != JOB_RUNNING)) {
        return WAY_RESTART;
    }
    return resizes ? WAY_RESIZE : WAY_STORE;
}

static bool store_or_restart(Txn *txn, Environment *environment, Call *call, void *data,
                             GError **error)
{
    const Amendment *amendment = data;
    json_t *settings = amend(amendment, environment, error);
    if (!settings) {
        return false;
    }
    Way way = choose_way(amendment, environment, settings);
    if (changes_image(amendment, environment->spec, settings)) {
        environment->image_job_id = 0;
    }
    json_decref(environment->spec);
    environment->spec = settings;
    return way == WAY_RESTART
               ? environment_restart(txn, environment, call->actor.name, call->body, error)
               : environment_vet(txn, environment, call->body, error);
}

static bool read_query(Amendment *amendment, GError **error)
{
    static const char *const words[] = {"needed", "always", "later", NULL};
    const Call *call = amendment->call;
    g_autoptr(json_t) restart = json_text(call_query(call, "restart") ?: words[0]);
    return (field_choose(words, restart, &amendment->restart, error) ||
            fail_within(error, "restart: ")) &&
           call_query_bool(call, "replace", &amendment->replaces, error);
}

static Environment *find_with_owner(const Call *call, Actor *owner, GError **error)
{
    g_auto(DbReader) reader = db_read(call->server->readers, error);
    g_autoptr(Environment) environment =
        reader.db ? environment_find(reader.db, &call->actor, call->name, error) : NULL;
    return environment && environment_owner(reader.db, environment, owner, error)
               ? g_steal_pointer(&environment)
               : NULL;
}

bool change_environment(Call *call, GError **error)
{
    Amendment amendment = {call};
    Actor owner;
    g_autoptr(Environment) environment = find_with_owner(call, &owner, error);
    if (!environment || !read_query(&amendment, error) ||
        !call_check_workdir(call, &owner, error)) {
        return false;
    }
    g_autoptr(json_t) settings = amend(&amendment, environment, error);
    if (!settings) {
        return false;
    }
    Way way = choose_way(&amendment, environment, settings);
    if (way == WAY_RESIZE) {
        return environment_resize(call->server, environment, settings, call->actor.name, error) &&
               call_reply_environment(call, 200, environment->id, error);
    }
    return (way == WAY_STORE || call_save_before_stop(call, error)) &&
           call_change_environment(call, store_or_restart, &amendment, error);
}
