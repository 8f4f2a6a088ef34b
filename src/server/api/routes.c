#include "server/api/routes.h"

#include "server/accounts/handlers.h"
#include "server/images/handlers.h"
#include "server/jobs/handlers.h"
#include "server/logs/handlers.h"
#include "server/nodes/handlers.h"
#include "server/secrets/handlers.h"
#include "server/site/handlers.h"
#include "server/storage/handlers.h"

/* clang-format off */
const Route api_routes[] = {
    {"POST",   "/jobs",                    ALLOW_USER,          submit_job,      BODY_DOCUMENT},
    {"GET",    "/jobs",                    ALLOW_USER,          list_jobs,
     .query = "limit after state user name fields"},
    {"GET",    "/jobs/{id}",               ALLOW_JOB_VIEW,      get_job,
     .query = "version wait"},
    {"DELETE", "/jobs/{id}",               ALLOW_JOB_OWN,       remove_job},
    {"POST",   "/jobs/{id}/stop",          ALLOW_JOB_OPERATE,   stop_job,        BODY_DOCUMENT},
    {"POST",   "/jobs/{id}/restart",       ALLOW_JOB_OPERATE,   restart_job},
    {"POST",   "/jobs/{id}/clone",         ALLOW_JOB_OPERATE,   clone_job,       BODY_DOCUMENT},
    {"PUT",    "/jobs/{id}/shares/{name}", ALLOW_JOB_OWN,       share_job,       BODY_DOCUMENT},
    {"DELETE", "/jobs/{id}/shares/{name}", ALLOW_JOB_OWN,       unshare_job},
    {"GET",    "/jobs/{id}/events",        ALLOW_JOB_VIEW,      list_job_events,
     .query = "limit after"},
    {"GET",    "/jobs/{id}/log",           ALLOW_JOB_VIEW,      get_log,
     .query = "attempt"},
    {"GET",    "/jobs/{id}/log/part",      ALLOW_JOB_VIEW,      get_log_part,
     .query = "attempt wait offset tail"},
    {"GET",    "/jobs/{id}/files",         ALLOW_JOB_OPERATE,   download_files,
     .query = "path"},
    {"PUT",    "/jobs/{id}/files",         ALLOW_JOB_OPERATE,   upload_files,    BODY_ARCHIVE,
     .query = "path"},
    {"GET",    "/jobs/{id}/exec",          ALLOW_JOB_OPERATE,   exec_in_job},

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

    {"GET",    "/nodes",                   ALLOW_USER,          list_nodes,
     .query = "limit after"},
    {"GET",    "/agent",                   ALLOW_AGENT,         connect_agent},

    {"GET",    "/info",                    ALLOW_USER,          get_info},
    {"GET",    "/doctor",                  ALLOW_USER,          list_checks},
    {"GET",    "/health",                  ALLOW_ANYONE,        get_health},
    {"GET",    "/openapi.json",            ALLOW_ANYONE,        get_openapi},
    {0},
};
/* clang-format on */
