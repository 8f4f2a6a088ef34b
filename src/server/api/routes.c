#include "server/api/routes.h"

#include "server/accounts/handlers.h"
#include "server/images/handlers.h"
#include "server/jobs/handlers.h"
#include "server/live/handlers.h"
#include "server/logs/handlers.h"
#include "server/monitor/handlers.h"
#include "server/nodes/handlers.h"
#include "server/policy/handlers.h"
#include "server/progress/handlers.h"
#include "server/secrets/handlers.h"
#include "server/site/handlers.h"
#include "server/storage/handlers.h"

/* clang-format off */
const Route api_routes[] = {
    {"POST",   "/jobs",                    ALLOW_USER,          submit_job,      BODY_DOCUMENT},
    {"GET",    "/jobs",                    ALLOW_USER,          list_jobs,
     .query = "limit after offset total state user name search pool fields omit"},
    {"POST",   "/jobs/dry-run",            ALLOW_USER,          try_job,         BODY_DOCUMENT},
    {"GET",    "/jobs/{id}",               ALLOW_JOB_VIEW,      get_job,
     .query = "version wait"},
    {"PATCH",  "/jobs/{id}",               ALLOW_USER,          change_job,      BODY_DOCUMENT},
    {"DELETE", "/jobs/{id}",               ALLOW_JOB_OWN,       remove_job},
    {"POST",   "/jobs/{id}/stop",          ALLOW_JOB_OPERATE,   stop_job,        BODY_DOCUMENT},
    {"POST",   "/jobs/{id}/restart",       ALLOW_JOB_OPERATE,   restart_job},
    {"POST",   "/jobs/{id}/hold",          ALLOW_JOB_OPERATE,   hold_job},
    {"POST",   "/jobs/{id}/release",       ALLOW_JOB_OPERATE,   release_job},
    {"POST",   "/jobs/{id}/first",         ALLOW_ADMINISTRATOR, put_job_first},
    {"GET",    "/jobs/{id}/why",           ALLOW_JOB_VIEW,      explain_job},
    {"POST",   "/jobs/{id}/clone",         ALLOW_JOB_OPERATE,   clone_job,       BODY_DOCUMENT,
     .query = "replace"},
    {"PUT",    "/jobs/{id}/shares/{name}", ALLOW_JOB_OWN,       share_job,       BODY_DOCUMENT},
    {"DELETE", "/jobs/{id}/shares/{name}", ALLOW_JOB_OWN,       unshare_job},
    {"GET",    "/jobs/{id}/events",        ALLOW_JOB_VIEW,      list_job_events,
     .query = "limit after"},
    {"GET",    "/jobs/{id}/workers",       ALLOW_JOB_VIEW,      list_workers,
     .query = "attempt"},
    {"GET",    "/jobs/{id}/log",           ALLOW_JOB_VIEW,      get_log,
     .query = "attempt worker download"},
    {"GET",    "/jobs/{id}/log/window",    ALLOW_JOB_VIEW,      get_log_window,
     .query = "attempt worker line count"},
    {"GET",    "/jobs/{id}/log/matches",   ALLOW_JOB_VIEW,      find_in_log,
     .query = "attempt worker text"},
    {"GET",    "/jobs/{id}/log/part",      ALLOW_JOB_VIEW,      get_log_part,
     .query = "attempt worker wait offset tail"},
    {"POST",   "/jobs/{id}/log/lines",     ALLOW_JOB_VIEW,      read_log_lines,  BODY_DOCUMENT,
     .query = "attempt worker wait"},
    {"GET",    "/jobs/{id}/curves",        ALLOW_JOB_VIEW,      get_curves,
     .query = "points"},
    {"GET",    "/jobs/{id}/files",         ALLOW_JOB_OPERATE,   download_files,
     .query = "path"},
    {"PUT",    "/jobs/{id}/files",         ALLOW_JOB_OPERATE,   upload_files,    BODY_ARCHIVE,
     .query = "path"},
    {"GET",    "/jobs/{id}/exec",          ALLOW_JOB_OPERATE,   exec_in_job,
     .query = "worker"},

    {"POST",   "/snapshots",               ALLOW_USER,          upload_snapshot, BODY_SNAPSHOT},
    {"GET",    "/snapshots/{sha256}",      ALLOW_USER,          get_snapshot},

    {"GET",    "/images",                  ALLOW_USER,          list_images,
     .query = "limit after"},
    {"GET",    "/images/{name}",           ALLOW_USER,          get_image},
    {"PUT",    "/images/{name}",           ALLOW_USER,          import_image,    BODY_ARCHIVE},
    {"DELETE", "/images/{name}",           ALLOW_USER,          remove_image},

    {"GET",    "/secrets",                 ALLOW_USER,          list_secrets,
     .query = "limit after"},
    {"PUT",    "/secrets/{name}",          ALLOW_USER,          put_secret,      BODY_DOCUMENT},
    {"DELETE", "/secrets/{name}",          ALLOW_USER,          remove_secret},

    {"POST",   "/login",                   ALLOW_ANYONE,        log_in,          BODY_DOCUMENT},
    {"POST",   "/logout",                  ALLOW_USER,          log_out},
    {"GET",    "/session",                 ALLOW_ANYONE,        get_session},
    {"POST",   "/session",                 ALLOW_ANYONE,        begin_session,   BODY_DOCUMENT},
    {"DELETE", "/session",                 ALLOW_USER,          end_session},
    {"POST",   "/session/codes",           ALLOW_USER,          create_code},
    {"GET",    "/tokens",                  ALLOW_USER,          list_tokens,
     .query = "limit after user"},
    {"POST",   "/tokens",                  ALLOW_USER,          create_token,    BODY_DOCUMENT},
    {"DELETE", "/tokens/{id}",             ALLOW_USER,          revoke_token},

    {"GET",    "/users",                   ALLOW_USER,          list_users,
     .query = "limit after"},
    {"POST",   "/users",                   ALLOW_ADMINISTRATOR, create_user,     BODY_DOCUMENT},
    {"GET",    "/users/{name}",            ALLOW_USER,          get_user},
    {"PATCH",  "/users/{name}",            ALLOW_USER,          change_user,     BODY_DOCUMENT},
    {"DELETE", "/users/{name}",            ALLOW_ADMINISTRATOR, remove_user},

    {"GET",    "/groups",                  ALLOW_USER,          list_groups,
     .query = "limit after"},
    {"POST",   "/groups",                  ALLOW_ADMINISTRATOR, create_group,    BODY_DOCUMENT},
    {"GET",    "/groups/{name}",           ALLOW_USER,          get_group},
    {"PATCH",  "/groups/{name}",           ALLOW_GROUP_OWNER,   change_group,    BODY_DOCUMENT},
    {"DELETE", "/groups/{name}",           ALLOW_ADMINISTRATOR, remove_group},

    {"GET",    "/pools",                   ALLOW_USER,          list_pools,
     .query = "limit after"},
    {"POST",   "/pools",                   ALLOW_ADMINISTRATOR, create_pool,     BODY_DOCUMENT},
    {"GET",    "/pools/{name}",            ALLOW_USER,          get_pool},
    {"PATCH",  "/pools/{name}",            ALLOW_ADMINISTRATOR, change_pool,     BODY_DOCUMENT},
    {"DELETE", "/pools/{name}",            ALLOW_ADMINISTRATOR, remove_pool},

    {"GET",    "/sizes",                   ALLOW_USER,          list_sizes,
     .query = "limit after"},
    {"POST",   "/sizes",                   ALLOW_ADMINISTRATOR, create_size,     BODY_DOCUMENT},
    {"GET",    "/sizes/{name}",            ALLOW_USER,          get_size},
    {"PATCH",  "/sizes/{name}",            ALLOW_ADMINISTRATOR, change_size,     BODY_DOCUMENT},
    {"DELETE", "/sizes/{name}",            ALLOW_ADMINISTRATOR, remove_size},

    {"GET",    "/windows",                 ALLOW_USER,          list_windows,
     .query = "limit after"},
    {"POST",   "/windows",                 ALLOW_ADMINISTRATOR, create_window,   BODY_DOCUMENT},
    {"GET",    "/windows/{name}",          ALLOW_USER,          get_window},
    {"PATCH",  "/windows/{name}",          ALLOW_ADMINISTRATOR, change_window,   BODY_DOCUMENT},
    {"DELETE", "/windows/{name}",          ALLOW_ADMINISTRATOR, remove_window},

    {"GET",    "/quotas",                  ALLOW_USER,          list_quotas,
     .query = "limit after group user pool"},
    {"PATCH",  "/quotas",                  ALLOW_ADMINISTRATOR, set_quota,       BODY_DOCUMENT},
    {"DELETE", "/quotas",                  ALLOW_ADMINISTRATOR, remove_quota,
     .query = "group user pool"},
    {"GET",    "/queue",                   ALLOW_USER,          get_queue,
     .query = "pool limit"},
    {"GET",    "/policy",                  ALLOW_ADMINISTRATOR, get_policy},
    {"GET",    "/history",                 ALLOW_ADMINISTRATOR, list_history,
     .query = "limit after since"},

    {"GET",    "/nodes",                   ALLOW_USER,          list_nodes,
     .query = "limit after"},
    {"GET",    "/nodes/{name}",            ALLOW_USER,          get_node},
    {"PATCH",  "/nodes/{name}",            ALLOW_ADMINISTRATOR, change_node,     BODY_DOCUMENT},
    {"DELETE", "/nodes/{name}",            ALLOW_ADMINISTRATOR, remove_node},
    {"POST",   "/nodes/{name}/cordon",     ALLOW_ADMINISTRATOR, cordon_node},
    {"POST",   "/nodes/{name}/uncordon",   ALLOW_ADMINISTRATOR, uncordon_node},
    {"POST",   "/nodes/{name}/drain",      ALLOW_ADMINISTRATOR, drain_node,      BODY_DOCUMENT},
    {"GET",    "/agent",                   ALLOW_AGENT,         connect_agent},
    {"GET",    "/agent/images/{name}",     ALLOW_AGENT,         get_image_part,
     .query = "blob"},

    {"GET",    "/live",                    ALLOW_USER,          follow_changes},
    {"GET",    "/series",                  ALLOW_USER,          get_site_series,
     .query = "range"},
    {"GET",    "/nodes/{name}/series",     ALLOW_USER,          get_node_series,
     .query = "range"},
    {"GET",    "/jobs/{id}/series",        ALLOW_JOB_VIEW,      get_job_series,
     .query = "range worker"},
    {"GET",    "/jobs/{id}/findings",      ALLOW_JOB_VIEW,      list_findings},
    {"GET",    "/map",                     ALLOW_USER,          get_map},
    {"GET",    "/status",                  ALLOW_USER,          get_status},
    {"GET",    METRICS_PATH,               ALLOW_USER,          get_metrics},

    {"GET",    "/info",                    ALLOW_USER,          get_info},
    {"GET",    "/doctor",                  ALLOW_USER,          list_checks},
    {"GET",    "/health",                  ALLOW_ANYONE,        get_health},
    {"GET",    "/openapi.json",            ALLOW_ANYONE,        get_openapi},
    {0},
};
/* clang-format on */
