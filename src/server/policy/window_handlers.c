#include "sched/policy.h"
#include "server/policy/handlers.h"
#include "server/policy/named.h"

static bool check_window(const Document *rule, GError **error)
{
    return policy_check_part("windows", rule, error);
}

static json_t *show_window(Server *server G_GNUC_UNUSED, const char *name, json_t *rule,
                           GError **error)
{
    g_autoptr(json_t) alone = json_pack("{s[O]}", "windows", rule);
    g_autoptr(Policy) policy = policy_from_json(alone, error);
    if (!policy) {
        return NULL;
    }
    const WindowRule *window = &g_array_index(policy->windows, WindowRule, 0);
    return json_pack("{ss so so so}", "name", name, "start", json_time(window->start_ms), "end",
                     json_time(window->end_ms), "nodes", json_from_strv(window->nodes));
}

static const Named windows = {&rules_of_windows, check_window, show_window, .in_policy = true};
NAMED_HANDLERS(windows, window, windows)
