#include "server/apps/origins.h"

#include "base/error.h"
#include "server/api/browser.h"
#include "server/apps/apps.h"
#include "server/apps/ports.h"

#include <inttypes.h>
#include <string.h>

#define GONE "there is no app at this address any more; open it again from the console"

#define ORIGIN_SELECT                                                                              \
    "SELECT o.id, o.user_id, o.rank, o.app, o.console, p.port, p.inherited,"                       \
    " COALESCE(e.job_id, o.job_id) AS job_id FROM app_origins o"                                   \
    " LEFT JOIN app_ports p ON p.origin_id = o.id"                                                 \
    " LEFT JOIN environments e ON e.id = o.environment_id WHERE e.removed_ms IS NULL"

bool field_app_domain(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    const char *domain = json_string_value(value) ?: "";
    domain += g_str_has_prefix(domain, "*.") ? strlen("*.") : 0;
    if (!g_regex_match_simple("^[a-z0-9-]{1,63}(\\.[a-z0-9-]{1,63}){0,9}\\z", domain,
                              G_REGEX_RAW | G_REGEX_CASELESS, 0)) {
        return fail(error, ERROR_INVALID,
                    "write a domain with no scheme or port, such as apps.example.com");
    }
    g_free(*(char **)slot);
    *(char **)slot = g_ascii_strdown(domain, -1);
    return true;
}

static AppOrigin *load(const Server *server, const char *sql, int64_t key, GError **error)
{
    g_auto(DbReader) reader = db_read(server->readers, error);
    g_autoptr(Rows) row =
        reader.db ? db_query_one(reader.db, sql, WITH(INT(key)), error, GONE) : NULL;
    if (!row) {
        return NULL;
    }
    const AppOrigin origin = {
        .id = rows_integer(row, "id"),
        .user_id = rows_integer(row, "user_id"),
        .job_id = rows_integer(row, "job_id"),
        .rank = (int)rows_integer(row, "rank"),
        .app = g_strdup(rows_text(row, "app")),
        .console = g_strdup(rows_text(row, "console")),
        .port = (int)rows_integer(row, "port"),
        .inherited = rows_integer(row, "inherited"),
    };
    return g_memdup2(&origin, sizeof origin);
}

static AppOrigin *load_by_id(const Server *server, int64_t id, GError **error)
{
    return load(server, ORIGIN_SELECT " AND o.id = $1", id, error);
}

typedef struct {
    const Job *job;
    int rank;
    const char *app, *console;
    int64_t id;
} Wish;

static bool store(Txn *txn, void *data, GError **error)
{
    Wish *wish = data;
    const Job *job = wish->job;
    const DbValue environment = INT_IF(job->environment_id, job->environment_id);
    const DbValue plain_job = INT_IF(!job->environment_id, job->id);
    g_autoptr(Rows) known = db_query(
        txn->db,
        "UPDATE app_origins SET console = $5 WHERE (environment_id = $1 OR job_id = $2)"
        " AND rank = $3 AND app = $4 RETURNING id",
        WITH(environment, plain_job, INT(wish->rank), TEXT(wish->app), TEXT(wish->console)), error);
    if (!known || rows_next(known)) {
        wish->id = known ? rows_integer(known, "id") : 0;
        return known;
    }
    return db_next_id(txn->db, "app_origin", &wish->id, error) &&
           db_run(
               txn->db,
               "INSERT INTO app_origins (id, user_id, environment_id, job_id, rank, app, console)"
               " VALUES ($1, $2, $3, $4, $5, $6, $7)",
               WITH(INT(wish->id), INT(job->user_id), environment, plain_job, INT(wish->rank),
                    TEXT(wish->app), TEXT(wish->console)),
               error);
}

AppOrigin *app_origin_establish(Server *server, const HttpRequest *request, const Job *job,
                                int rank, const char *app, GError **error)
{
    g_autofree char *console = browser_own_origin(request);
    if (!g_regex_match_simple("^https?://([\\w.-]{1,253}|\\[[[:xdigit:]:.]+\\])(:\\d{1,5})?\\z",
                              console, G_REGEX_RAW, 0)) {
        error_set(error, ERROR_INVALID, "the Host header must name the server");
        return NULL;
    }
    Wish wish = {job, rank, app, console};
    bool established = writer_run(server->writer, store, &wish, error) &&
                       (server->config->app_domain ||
                        ports_lend(server->apps->ports, wish.id, job->user_id, error));
    return established ? load_by_id(server, wish.id, error) : NULL;
}

/* Where ":PORT" begins, or else the end. */
static const char *port_part(const char *host)
{
    return strchrnul(strchr(host, ']') ?: host, ':');
}

char *app_origin_url(const Server *server, const AppOrigin *origin)
{
    const char *console = origin->console, *domain = server->config->app_domain;
    const char *host = strstr(console, "://") + strlen("://");
    if (!domain) {
        return g_strdup_printf("%.*s:%d", (int)(port_part(host) - console), console, origin->port);
    }
    return g_strdup_printf("%.*s%s-%" PRId64 ".%s%s", (int)(host - console), console, origin->app,
                           origin->id, domain, port_part(host));
}

/* The id in "APP-ID.DOMAIN[:PORT]", or 0. */
static int64_t id_in_host(const char *domain, const char *host)
{
    g_autofree char *name = g_ascii_strdown(host, port_part(host) - host);
    char *dot = strchr(name, '.');
    if (!dot || g_ascii_strcasecmp(dot + 1, domain) != 0) {
        return 0;
    }
    *dot = '\0';
    const char *hyphen = strrchr(name, '-');
    gint64 id = 0;
    return hyphen && g_ascii_string_to_signed(hyphen + 1, 10, 1, G_MAXINT64, &id, NULL) ? id : 0;
}

bool app_origin_is_named_by(const Config *config, const char *host)
{
    return config->app_domain && host && id_in_host(config->app_domain, host);
}

AppOrigin *app_origin_of_request(Server *server, const HttpRequest *request, int port,
                                 GError **error)
{
    if (port) {
        return load(server, ORIGIN_SELECT " AND p.port = $1", port, error);
    }
    const char *host = http_request_header(request, "Host");
    return load_by_id(server, id_in_host(server->config->app_domain, host), error);
}

void app_origin_free(AppOrigin *origin)
{
    g_free(origin->app);
    g_free(origin->console);
    g_free(origin);
}
