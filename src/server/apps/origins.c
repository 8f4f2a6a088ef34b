#include "server/apps/origins.h"

#include "base/error.h"
#include "server/api/browser.h"
#include "server/apps/apps.h"

#include <inttypes.h>
#include <string.h>

#define GONE "there is no app at this address any more; open it again from the console"

#define ORIGIN_SELECT                                                                              \
    "SELECT o.id, o.user_id, o.rank, o.app, o.console, o.service_id, p.port, p.inherited,"         \
    " COALESCE(e.job_id, o.job_id) AS job_id FROM app_origins o"                                   \
    " LEFT JOIN app_ports p ON p.origin_id = o.id"                                                 \
    " LEFT JOIN environments e ON e.id = o.environment_id WHERE e.removed_ms IS NULL"

enum {
    /* With its id, a subdomain must fit into 63 bytes. */
    LABEL_MAX = 40
};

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

static AppOrigin *query(Db *db, const char *sql, int64_t key, GError **error)
{
    g_autoptr(Rows) row = db_query_one(db, sql, WITH(INT(key)), error, GONE);
    if (!row) {
        return NULL;
    }
    const AppOrigin origin = {
        .id = rows_integer(row, "id"),
        .user_id = rows_integer(row, "user_id"),
        .job_id = rows_integer(row, "job_id"),
        .service_id = rows_integer(row, "service_id"),
        .rank = (int)rows_integer(row, "rank"),
        .app = g_strdup(rows_text(row, "app")),
        .console = g_strdup(rows_text(row, "console")),
        .port = (int)rows_integer(row, "port"),
        .inherited = rows_integer(row, "inherited"),
    };
    return g_memdup2(&origin, sizeof origin);
}

static AppOrigin *load(const Server *server, const char *sql, int64_t key, GError **error)
{
    g_auto(DbReader) reader = db_read(server->readers, error);
    return reader.db ? query(reader.db, sql, key, error) : NULL;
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

static char *console_of(const HttpRequest *request, GError **error)
{
    g_autofree char *console = browser_own_origin(request);
    if (!g_regex_match_simple("^https?://([\\w.-]{1,253}|\\[[[:xdigit:]:.]+\\])(:\\d{1,5})?\\z",
                              console, G_REGEX_RAW, 0)) {
        error_set(error, ERROR_INVALID, "the Host header must name the server");
        return NULL;
    }
    return g_steal_pointer(&console);
}

AppOrigin *app_origin_establish(Server *server, const HttpRequest *request, const Job *job,
                                int rank, const char *app, GError **error)
{
    g_autofree char *console = console_of(request, error);
    Wish wish = {job, rank, app, console};
    bool established = console && writer_run(server->writer, store, &wish, error) &&
                       (server->config->app_domain ||
                        ports_lend(server->apps->ports, wish.id, job->user_id, error));
    return established ? load_by_id(server, wish.id, error) : NULL;
}

bool app_origin_add_for_service(Txn *txn, const HttpRequest *request, int64_t service_id,
                                int64_t user_id, const char *name, PortOffer *offer, GError **error)
{
    g_autofree char *console = console_of(request, error);
    g_autofree char *label = g_ascii_strdown(name, (gssize)MIN(strlen(name), LABEL_MAX));
    int64_t id = 0;
    return console && db_next_id(txn->db, "app_origin", &id, error) &&
           db_run(txn->db,
                  "INSERT INTO app_origins (id, user_id, service_id, rank, app, console)"
                  " VALUES ($1, $2, $3, 0, $4, $5)",
                  WITH(INT(id), INT(user_id), INT(service_id), TEXT(g_strdelimit(label, "._", '-')),
                       TEXT(console)),
                  error) &&
           (!offer || port_offer_accept(txn, offer, id, error));
}

AppOrigin *app_origin_of_service(Db *db, int64_t service_id, GError **error)
{
    return query(db, ORIGIN_SELECT " AND o.service_id = $1", service_id, error);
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

char *app_origin_url_for(const Server *server, const AppOrigin *origin, const HttpRequest *request)
{
    /* From inside an environment, the server has no name. */
    g_autofree char *console = http_request_is_guest(request) ? NULL : console_of(request, NULL);
    AppOrigin as_seen = *origin;
    as_seen.console = console ?: origin->console;
    return origin->port || server->config->app_domain ? app_origin_url(server, &as_seen) : NULL;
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

int64_t app_origin_named_by(const Config *config, const char *host)
{
    return config->app_domain && host ? id_in_host(config->app_domain, host) : 0;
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
