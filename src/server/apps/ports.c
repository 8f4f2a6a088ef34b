#include "server/apps/ports.h"

#include "base/error.h"
#include "base/lock.h"
#include "server/apps/proxy.h"
#include "server/site/address.h"

enum {
    /* Nobody has more than a quarter of the range, unless that is very few. */
    SHARE_DIVISOR = 4,
    SHARE_MIN = 8,
    /* Each that is lent has a listener, with threads of its own. */
    RANGE_SIZE_MAX = 2000,
    RETRY_SECONDS = 2,
};

struct Ports {
    Server *server;

    /* The main thread's own. */
    GSList *missed; /* Services' ports that it could not have. */
    guint retry;

    GMutex lock;           /* Guards the table. A listener is started under it, which is quick. */
    GHashTable *listeners; /* By port. */
};

typedef struct {
    ProxyDoor door;
    HttpServer *http;
} AppListener;

bool field_port_range(const Field *field G_GNUC_UNUSED, json_t *value, void *slot, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(json_string_value(value) ?: "", "-", 2);
    guint64 first = 0, last = 0;
    if (g_strv_length(ends) != 2 ||
        !g_ascii_string_to_unsigned(g_strstrip(ends[0]), 10, 1, G_MAXUINT16, &first, NULL) ||
        !g_ascii_string_to_unsigned(g_strstrip(ends[1]), 10, first,
                                    MIN(first + RANGE_SIZE_MAX - 1, G_MAXUINT16), &last, NULL)) {
        return fail(error, ERROR_INVALID, "write a range of up to %d ports, such as 7500-7599",
                    RANGE_SIZE_MAX);
    }
    *(PortRange *)slot = (PortRange){(int)first, (int)last};
    return true;
}

static void app_listener_free(void *data)
{
    AppListener *listener = data;
    http_server_stop(listener->http);
    g_free(listener);
}

Ports *ports_new(Server *server)
{
    Ports *ports = g_new0(Ports, 1);
    ports->server = server;
    ports->listeners = g_hash_table_new_full(NULL, NULL, NULL, app_listener_free);
    g_mutex_init(&ports->lock);
    return ports;
}

void ports_free(Ports *ports)
{
    g_clear_handle_id(&ports->retry, g_source_remove);
    g_slist_free(ports->missed);
    g_hash_table_unref(ports->listeners);
    g_mutex_clear(&ports->lock);
    g_free(ports);
}

static bool listen_on(Ports *ports, int port, GError **error)
{
    Server *server = ports->server;
    g_autofree char *certificate = address_certificate_file(server->config);
    g_autofree char *key = address_key_file(server->config);
    LOCK(&ports->lock);
    if (g_hash_table_contains(ports->listeners, GINT_TO_POINTER(port))) {
        return true;
    }
    g_autofree AppListener *listener = g_new(AppListener, 1);
    listener->door = (ProxyDoor){server, port};
    const HttpServerOptions options = {server->config->host, port,           certificate, key,
                                       &proxy_handler,       &listener->door};
    if (!(listener->http = http_server_start(&options, error))) {
        return false;
    }
    g_hash_table_insert(ports->listeners, GINT_TO_POINTER(port), g_steal_pointer(&listener));
    return true;
}

bool ports_is_open(Ports *ports, int port)
{
    LOCK(&ports->lock);
    return g_hash_table_contains(ports->listeners, GINT_TO_POINTER(port));
}

/* The ports of the range that have ever been lent, those opened longest ago first. */
static Rows *list_loans(const Server *server, GError **error)
{
    const PortRange range = server->config->app_ports;
    return db_pool_query(server->readers,
                         "SELECT p.port, p.user_id, p.origin_id, o.service_id,"
                         " (o.id IS NULL OR e.removed_ms IS NOT NULL) AS gone,"
                         " EXISTS (SELECT 1 FROM jobs j WHERE j.id = COALESCE(e.job_id, o.job_id)"
                         "  AND j.finished_ms = 0) OR EXISTS (SELECT 1 FROM jobs v"
                         "  WHERE v.viewed_job_id = o.job_id AND v.finished_ms = 0) AS live"
                         " FROM app_ports p LEFT JOIN app_origins o ON o.id = p.origin_id"
                         " LEFT JOIN environments e ON e.id = o.environment_id"
                         " WHERE p.port BETWEEN $1 AND $2 ORDER BY p.opened_ms",
                         WITH(INT(range.first), INT(range.last)), error);
}

static gboolean retry_missed(void *data)
{
    Ports *ports = data;
    g_autoptr(GSList) tried = g_steal_pointer(&ports->missed);
    for (const GSList *each = tried; each; each = each->next) {
        if (!listen_on(ports, GPOINTER_TO_INT(each->data), NULL)) {
            ports->missed = g_slist_prepend(ports->missed, each->data);
        }
    }
    if (ports->missed) {
        return G_SOURCE_CONTINUE;
    }
    ports->retry = 0;
    return G_SOURCE_REMOVE;
}

bool ports_resume(Ports *ports, GError **error)
{
    if (ports->server->config->app_domain) {
        return true;
    }
    g_autoptr(Rows) loans = list_loans(ports->server, error);
    while (loans && rows_next(loans)) {
        g_autoptr(GError) problem = NULL;
        int port = (int)rows_integer(loans, "port");
        if (rows_integer(loans, "gone") || listen_on(ports, port, &problem)) {
            continue;
        }
        if (rows_integer(loans, "service_id")) {
            ports->missed = g_slist_prepend(ports->missed, GINT_TO_POINTER(port));
            g_message("a service waits for its port: %s", problem->message);
        } else {
            g_message("an app will get another port: %s", problem->message);
        }
    }
    if (ports->missed) {
        ports->retry = g_timeout_add_seconds(RETRY_SECONDS, retry_missed, ports);
    }
    return loans;
}

/* What a port is to whoever wants one, from the best choice to the worst. */
typedef enum {
    PORT_HELD,
    PORT_OWN_GONE,
    PORT_UNUSED,
    PORT_OTHERS_GONE,
    PORT_OWN_IDLE,
    PORT_OTHERS_IDLE,
    PORT_OWN_LIVE,
    PORT_OTHERS_LIVE,
    PORT_OWN_SERVICE,
} Standing;

typedef struct {
    int port;
    Standing standing;
    int64_t holder; /* An origin's id, or 0. */
} Candidate;

static Standing standing_of(Rows *loan, int64_t origin_id, int64_t user_id)
{
    bool own = rows_integer(loan, "user_id") == user_id;
    if (origin_id && rows_integer(loan, "origin_id") == origin_id) {
        return PORT_HELD;
    }
    if (rows_integer(loan, "gone")) {
        return own ? PORT_OWN_GONE : PORT_OTHERS_GONE;
    }
    if (rows_integer(loan, "service_id")) {
        return own ? PORT_OWN_SERVICE : PORT_OTHERS_LIVE;
    }
    if (rows_integer(loan, "live")) {
        return own ? PORT_OWN_LIVE : PORT_OTHERS_LIVE;
    }
    return own ? PORT_OWN_IDLE : PORT_OTHERS_IDLE;
}

static bool is_own(Standing standing)
{
    return standing == PORT_HELD || standing == PORT_OWN_GONE || standing == PORT_OWN_IDLE ||
           standing == PORT_OWN_LIVE || standing == PORT_OWN_SERVICE;
}

static int by_standing(const void *a, const void *b)
{
    return (int)((const Candidate *)a)->standing - (int)((const Candidate *)b)->standing;
}

/* Every port of the range, the best first. The sort is stable. */
static GArray *rank_ports(Rows *loans, PortRange range, int64_t origin_id, int64_t user_id)
{
    GArray *candidates = g_array_new(false, false, sizeof(Candidate));
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    while (rows_next(loans)) {
        const Candidate loan = {(int)rows_integer(loans, "port"),
                                standing_of(loans, origin_id, user_id),
                                rows_integer(loans, "origin_id")};
        g_array_append_val(candidates, loan);
        g_hash_table_add(used, GINT_TO_POINTER(loan.port));
    }
    for (int port = range.first; port <= range.last; port++) {
        if (!g_hash_table_contains(used, GINT_TO_POINTER(port))) {
            g_array_append_vals(candidates, &(Candidate){port, PORT_UNUSED}, 1);
        }
    }
    g_array_sort(candidates, by_standing);
    return candidates;
}

struct PortOffer {
    int64_t origin_id; /* 0 for one that is still to be made. */
    int64_t user_id;
    PortTaker *take;
    void *data;
    Candidate candidate;
    bool is_lost; /* To another request, or to another program. */
};

bool port_offer_accept(Txn *txn, PortOffer *offer, int64_t origin_id, GError **error)
{
    const DbValue port = INT(offer->candidate.port), origin = INT(origin_id);
    if (!db_run(txn->db,
                "UPDATE app_ports SET origin_id = NULL WHERE origin_id = $2 AND port <> $1",
                WITH(port, origin), error)) {
        return false;
    }
    g_autoptr(Rows) won = db_query(
        txn->db,
        "INSERT INTO app_ports (port, origin_id, user_id, opened_ms, inherited)"
        " VALUES ($1, $2, $3, $4, 0) ON CONFLICT (port) DO UPDATE"
        " SET origin_id = $2, user_id = $3, opened_ms = $4,"
        " inherited = CASE WHEN app_ports.origin_id = $2 THEN app_ports.inherited ELSE 1 END"
        " WHERE COALESCE(app_ports.origin_id, 0) IN ($2, $5) RETURNING port",
        WITH(port, origin, INT(offer->user_id), INT(txn->now_ms), INT(offer->candidate.holder)),
        error);
    offer->is_lost = won && rows_count(won) == 0;
    return won && (!offer->is_lost || fail(error, ERROR_CONFLICT, "it has just been taken"));
}

static bool present(Txn *txn, void *data, GError **error)
{
    PortOffer *offer = data;
    return offer->take(txn, offer, offer->data, error);
}

static bool try_port(Ports *ports, PortOffer *offer, GError **error)
{
    bool listens = listen_on(ports, offer->candidate.port, error);
    offer->is_lost = !listens && error_code(*error) == ERROR_CONFLICT;
    return listens && writer_run(ports->server->writer, present, offer, error);
}

static bool has_full_share(const GArray *candidates)
{
    guint held = 0;
    for (guint i = 0; i < candidates->len; i++) {
        held += is_own(g_array_index(candidates, Candidate, i).standing);
    }
    return held >= MAX(candidates->len / SHARE_DIVISOR, SHARE_MIN);
}

static bool offer_in_turn(Ports *ports, PortOffer offer, GError **error)
{
    const PortRange range = ports->server->config->app_ports;
    g_autoptr(Rows) loans = list_loans(ports->server, error);
    if (!loans) {
        return false;
    }
    g_autoptr(GArray) candidates = rank_ports(loans, range, offer.origin_id, offer.user_id);
    bool only_own = has_full_share(candidates);
    for (guint i = 0; i < candidates->len; i++) {
        offer.candidate = g_array_index(candidates, Candidate, i);
        Standing standing = offer.candidate.standing;
        if (standing == PORT_OWN_SERVICE ||
            (only_own ? !is_own(standing) : standing >= PORT_OWN_LIVE)) {
            continue;
        }
        g_autoptr(GError) problem = NULL;
        if (try_port(ports, &offer, &problem)) {
            return true;
        }
        if (!offer.is_lost) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
    }
    if (only_own) {
        return fail(error, ERROR_CONFLICT,
                    "your services have your whole share of the server's ports for apps; remove "
                    "one, or ask an administrator to widen app_ports or set app_domain");
    }
    return fail(error, ERROR_CONFLICT,
                "the server's ports for apps, %d to %d, are all in use; ask an administrator to "
                "widen app_ports or set app_domain",
                range.first, range.last);
}

bool ports_offer(Ports *ports, int64_t user_id, PortTaker *take, void *data, GError **error)
{
    return offer_in_turn(ports, (PortOffer){0, user_id, take, data}, error);
}

static bool take_as_it_is(Txn *txn, PortOffer *offer, void *data G_GNUC_UNUSED, GError **error)
{
    return port_offer_accept(txn, offer, offer->origin_id, error);
}

bool ports_lend(Ports *ports, int64_t origin_id, int64_t user_id, GError **error)
{
    return offer_in_turn(ports, (PortOffer){origin_id, user_id, take_as_it_is}, error);
}
