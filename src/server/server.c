#include "server/server.h"

#include "base/error.h"
#include "engine/kube/kube.h"
#include "engine/local/local.h"
#include "http/server/certificate.h"
#include "server/accounts/host_groups.h"
#include "server/accounts/passwords.h"
#include "server/accounts/throttle.h"
#include "server/accounts/users.h"
#include "server/alerts/watch.h"
#include "server/api/crowd.h"
#include "server/apps/apps.h"
#include "server/apps/ports.h"
#include "server/apps/proxy.h"
#include "server/apps/tools.h"
#include "server/checks/examiners.h"
#include "server/checks/probation.h"
#include "server/datasets/caches.h"
#include "server/datasets/inquest.h"
#include "server/datasets/lister.h"
#include "server/datasets/provisioner.h"
#include "server/debugging/desk.h"
#include "server/diagnosis/clinic.h"
#include "server/environments/activity.h"
#include "server/environments/warden.h"
#include "server/faults/sentry.h"
#include "server/images/fetcher.h"
#include "server/images/importer.h"
#include "server/images/version.h"
#include "server/jobs/ledger.h"
#include "server/jobs/outlook.h"
#include "server/jobs/queue.h"
#include "server/jobs/warner.h"
#include "server/jobs/watchers.h"
#include "server/labelling/tasks.h"
#include "server/live/live.h"
#include "server/logs/index.h"
#include "server/logs/logs.h"
#include "server/mail/outbox.h"
#include "server/models/draft.h"
#include "server/monitor/monitor.h"
#include "server/nodes/nodes.h"
#include "server/nodes/review.h"
#include "server/people/directory.h"
#include "server/policy/rules.h"
#include "server/progress/progress.h"
#include "server/registry/daemon.h"
#include "server/runner/runner.h"
#include "server/secrets/vault.h"
#include "server/services/reach.h"
#include "server/services/services.h"
#include "server/site/address.h"
#include "server/site/ca_bundle.h"
#include "server/site/database.h"
#include "server/site/janitor.h"
#include "server/ssh/service.h"
#include "server/sweeps/director.h"
#include "server/usage/accountant.h"
#include "server/volumes/rounds.h"

#include <sodium.h>
#include <unistd.h>

static bool open_database(Server *server, GError **error)
{
    g_autofree char *url = database_url(server->config, server->state);
    g_autofree char *key_file = state_path(server->state, "keys/secrets.key");
    g_autoptr(Db) db = database_open_site(server->config, server->state, error);
    if (!db || !(server->vault = vault_open(key_file, db, error))) {
        return false;
    }
    server->readers = db_pool_new(url);
    server->writer = writer_start(g_steal_pointer(&db), server, error);
    return server->writer &&
           writer_run(server->writer, user_ensure_first_administrator, NULL, error) &&
           writer_run(server->writer, versions_adopt_earlier, NULL, error);
}

/* Plain processes would run everybody's jobs as the server's own account, with its keys in reach.
 */
static bool check_mode_suits_users(const Server *server, GError **error)
{
    if (!server_is_single_user(server)) {
        return true;
    }
    g_autoptr(Rows) members =
        db_pool_query(server->readers, "SELECT 1 FROM users WHERE name <> $1 LIMIT 1",
                      WITH(TEXT(FIRST_ADMINISTRATOR)), error);
    return members &&
           (rows_count(members) == 0 ||
            fail(
                error, ERROR_CONFLICT,
                "this site has several users, and containers cannot be made to keep them apart: %s",
                engine_info(server->engine)->not_isolated_why));
}

static Engine *open_local_engine(const Server *server, const char *folder, GError **error)
{
    const Config *config = server->config;
    const LocalEngineOptions options = {
        .folder = folder,
        .state_folder = server->state->path,
        .runtime = config->runtime,
        .subnet = config->subnet,
        .cdi_folders = config->cdi_folders,
        .host_etc = config->host_etc,
    };
    return local_engine_open(&options, error);
}

static Engine *open_kube_engine(const Server *server, const char *folder, GError **error)
{
    const Config *config = server->config;
    if (geteuid() != 0) {
        error_set(error, ERROR_FORBIDDEN,
                  "on Kubernetes berthd must be root, to give each user their own files");
        return NULL;
    }
    const KubeEngineOptions options = {
        .folder = folder,
        .state_folder = server->state->path,
        .data_folder = server->state->data_path,
        .clusters = config->clusters,
        .accelerators = config->accelerators,
        .stop_grace_s = config->stop_grace_s,
        .simulated = config->simulation.enabled,
    };
    return kube_engine_open(&options, error);
}

static bool open_engine(Server *server, GError **error)
{
    g_autofree char *folder = state_path(server->state, "engine");
    server->engine = server->config->kubernetes ? open_kube_engine(server, folder, error)
                                                : open_local_engine(server, folder, error);
    return server->engine && check_mode_suits_users(server, error);
}

static void make_parts(Server *server)
{
    uint8_t throttle_key[THROTTLE_KEY_BYTES];
    randombytes_buf(throttle_key, sizeof throttle_key);
    server->throttle = throttle_new(throttle_key);
    server->passwords = passwords_new();
    server->watchers = watchers_new();
    server->queue = queue_new(server);
    server->lookout = lookout_new(server);
    server->warner = warner_new(server);
    server->logs = logs_new(server);
    server->progress = progress_start(server);
    server->monitor = monitor_new(server);
    server->accountant = accountant_new(server);
    server->clinic = clinic_new(server);
    server->desk = desk_new(server);
    server->log_indexes = log_indexes_new();
    server->fetcher = image_fetcher_new(server);
    server->importer = importer_new(server);
    server->registry = registry_daemon_new(server);
    server->activity = activity_new();
    server->caches = caches_new(server);
    server->provisioner = provisioner_new(server);
    server->director = director_new(server);
    server->inquests = inquests_new(server);
    server->examiners = examiners_new(server);
    server->sentry = sentry_new(server);
    server->services = services_new(server);
    server->runner = runner_new(server);
    server->janitor = janitor_new(server);
    server->outbox = outbox_start(server);
}

/* Tells the parts what the database holds, and only then starts those that act on it. */
static bool resume_work(Server *server, GError **error)
{
    make_parts(server);
    janitor_start(server->janitor);
    if (!volumes_start(server, error) || !(server->nodes = nodes_open(server, error)) ||
        !writer_run(server->writer, model_drafts_settle, NULL, error) ||
        !writer_run(server->writer, rules_enact, NULL, error) ||
        !writer_run(server->writer, ledger_recall, NULL, error) ||
        !writer_run(server->writer, job_announce_unfinished, NULL, error) ||
        !node_reviews_begin(server, error) || !(server->lister = lister_start(server, error)) ||
        !(server->label_tasks = label_tasks_start(server, error))) {
        return false;
    }
    server->time_zone_watch = rules_watch_time_zone(server);
    monitor_start(server->monitor);
    accountant_start(server->accountant);
    clinic_start(server->clinic);
    runner_adopt(server->runner);
    provisioner_start(server->provisioner);
    director_start(server->director);
    server->probation = probation_start(server);
    server->warden = warden_start(server);
    server->directory = directory_start(server);
    server->alerts = alert_watch_start(server);
    return services_start(server->services, error);
}

static bool start_answering(Server *server, GError **error)
{
    const Config *config = server->config;
    g_autofree char *certificate = address_certificate_file(server->config);
    g_autofree char *key = address_key_file(server->config);
    if (!config->tls_certificate && !certificate_ensure(certificate, key, config->host, error)) {
        return false;
    }
    const HttpServerOptions options = {
        .host = config->host,
        .port = config->port,
        .certificate_file = certificate,
        .key_file = key,
        .handler = &front_handler,
        .data = server,
    };
    server->http = http_server_start(&options, error);
    if (!server->http || !ports_resume(server->apps->ports, error)) {
        return false;
    }
    services_report_unreachable(server);
    return true;
}

Server *server_open(const Config *config, struct Election *election, GError **error)
{
    if (sodium_init() < 0) {
        error_set(error, ERROR_INTERNAL, "libsodium has no source of randomness");
        return NULL;
    }
    g_autoptr(Server) server = g_new0(Server, 1);
    server->config = config;
    server->election = election;
    server->live = live_start();
    server->host_groups = host_groups_new();
    server->crowd = crowd_new();
    if (!(server->state =
              state_folder_open(config, election ? STATE_ELECTED : STATE_LOCKED, error))) {
        return NULL;
    }
    address_withdraw(server);
    bool ready = ca_bundle_write(config, server->state, error) && open_database(server, error) &&
                 open_engine(server, error) && tools_prepare(server, error) &&
                 apps_open(server, error) && resume_work(server, error) &&
                 (server->ssh = ssh_service_start(server, error)) && start_answering(server, error);
    return ready ? g_steal_pointer(&server) : NULL;
}

bool server_is_single_user(const Server *server)
{
    return !engine_info(server->engine)->isolated;
}

/* Ends the waits and the long work, so that requests return, and then the requests. The writer
 * still runs, since several of these store something on their way out. */
static void stop_answering(Server *server)
{
    if (server->watchers) {
        watchers_close(server->watchers);
    }
    if (server->examiners) {
        examiners_stop(server->examiners);
    }
    if (server->accountant) {
        accountant_stop(server->accountant);
    }
    if (server->label_tasks) {
        label_tasks_stop(server->label_tasks);
    }
    if (server->director) {
        director_stop(server->director);
    }
    volumes_stop(server);
    if (server->lister) {
        lister_stop(server->lister);
    }
    if (server->provisioner) {
        provisioner_stop(server->provisioner);
    }
    if (server->ssh) {
        ssh_service_stop(server->ssh);
    }
    g_clear_pointer(&server->http, http_server_stop);
    /* Requests on the apps' ports read the pointer until this returns. */
    if (server->apps) {
        apps_close(server->apps);
    }
    server->apps = NULL;
    if (server->services) {
        services_stop(server->services);
    }
    g_clear_pointer(&server->ssh, ssh_service_free);
    g_clear_pointer(&server->importer, importer_free);
    g_clear_pointer(&server->directory, directory_stop);
}

/* The parts that have threads or timers of their own, and what those alone use. */
static void end_background_work(Server *server)
{
    g_clear_handle_id(&server->time_zone_watch, g_source_remove);
    g_clear_pointer(&server->desk, desk_free);
    g_clear_pointer(&server->clinic, clinic_free);
    g_clear_pointer(&server->warden, warden_stop);
    g_clear_pointer(&server->alerts, alert_watch_stop);
    g_clear_pointer(&server->warner, warner_free);
    g_clear_pointer(&server->janitor, janitor_free);
    g_clear_pointer(&server->outbox, outbox_stop);
    g_clear_pointer(&server->registry, registry_daemon_free);
    g_clear_pointer(&server->fetcher, image_fetcher_free);
    g_clear_pointer(&server->probation, probation_stop);
    /* Their threads read the pointer until this returns. */
    if (server->examiners) {
        examiners_free(server->examiners);
    }
    g_clear_pointer(&server->runner, runner_free);
    g_clear_pointer(&server->sentry, sentry_free);
    g_clear_pointer(&server->inquests, inquests_free);
    g_clear_pointer(&server->activity, activity_free);
    g_clear_pointer(&server->engine, engine_close);
    g_clear_pointer(&server->accountant, accountant_free);
    g_clear_pointer(&server->monitor, monitor_free);
    g_clear_pointer(&server->log_indexes, log_indexes_free);
    g_clear_pointer(&server->logs, logs_free);
    g_clear_pointer(&server->progress, progress_free);
    g_clear_pointer(&server->nodes, nodes_free);
}

static void free_parts(Server *server)
{
    g_clear_pointer(&server->writer, writer_free);
    g_clear_pointer(&server->services, services_free);
    volumes_free(server);
    g_clear_pointer(&server->label_tasks, label_tasks_free);
    g_clear_pointer(&server->lister, lister_free);
    g_clear_pointer(&server->provisioner, provisioner_free);
    g_clear_pointer(&server->director, director_free);
    g_clear_pointer(&server->caches, caches_free);
    g_clear_pointer(&server->lookout, lookout_free);
    g_clear_pointer(&server->queue, queue_free);
    g_clear_pointer(&server->watchers, watchers_free);
    g_clear_pointer(&server->live, live_free);
    g_clear_pointer(&server->readers, db_pool_free);
    g_clear_pointer(&server->throttle, throttle_free);
    g_clear_pointer(&server->passwords, passwords_free);
    g_clear_pointer(&server->host_groups, host_groups_free);
    g_clear_pointer(&server->crowd, crowd_free);
    g_clear_pointer(&server->vault, vault_free);
    g_clear_pointer(&server->state, state_folder_close);
}

/* Whatever calls into a part ends before that part does. Any part may be missing, after a start
 * that failed. */
void server_close(Server *server)
{
    stop_answering(server);
    if (server->writer) {
        writer_stop(server->writer);
    }
    end_background_work(server);
    free_parts(server);
    g_free(server);
}
