#include "server/accounts/sign_in.h"

#include "base/clock.h"
#include "server/accounts/passwords.h"
#include "server/accounts/throttle.h"
#include "server/site/proxies.h"

#include <inttypes.h>

static bool take_try(Call *call, const char *user, const char *address, GError **error)
{
    int64_t wait_ms = throttle_try(call->server->throttle, user, address, clock_monotonic_ms());
    if (wait_ms == 0) {
        return true;
    }
    g_autofree char *seconds = g_strdup_printf("%" PRId64, (wait_ms + 999) / 1000);
    http_add_header(call->http, "Retry-After", seconds);
    return fail(error, ERROR_THROTTLED,
                "there have been too many wrong passwords; try again in %s s, or use a token",
                seconds);
}

Rows *sign_in_by_password(Call *call, const char *user, const char *password, GError **error)
{
    Server *server = call->server;
    g_autofree char *address =
        proxies_find_client(server->config->proxies, http_request_peer(call->http),
                            http_request_header(call->http, "X-Forwarded-For"));
    if (!take_try(call, user, address, error)) {
        return NULL;
    }
    g_autoptr(Rows) row = db_pool_query(
        server->readers, "SELECT id, password_hash FROM users WHERE name = $1 AND disabled = 0",
        WITH(TEXT(user)), error);
    const char *hash = row && rows_next(row) ? rows_text(row, "password_hash") : NULL;
    bool matches = false;
    if (!row || !password_check(server->passwords, password, hash, &matches, error)) {
        return NULL;
    }
    if (!matches) {
        g_autofree char *printable = g_strescape(user, NULL);
        g_message("refused a sign-in as \"%.40s\" from %s", printable, address);
        error_set(error, ERROR_UNAUTHENTICATED, "the user name or the password is wrong");
        return NULL;
    }
    throttle_forgive(server->throttle, user, address);
    return g_steal_pointer(&row);
}
