#include "server/services/replica.h"

#include "base/error.h"
#include "base/fd.h"
#include "server/accounts/tokens.h"
#include "server/jobs/lifecycle.h"
#include "server/jobs/removal.h"
#include "server/jobs/submission.h"
#include "server/services/settings.h"

#include <netinet/in.h>

enum {
    USUAL_PORT = 8000,
    PAST_KEPT = 20,
};

bool replicas_would_share_port(const Server *server, const Revision *revision)
{
    return server_is_single_user(server) && service_settings_port(revision->settings);
}

bool replicas_check_count(const Server *server, const Service *service, const Revision *revision,
                          GError **error)
{
    return service->scaling.max == 1 || !replicas_would_share_port(server, revision) ||
           fail(error, ERROR_INVALID,
                "port: in single-user mode only one replica can have it; leave this out, and "
                "listen on $PORT");
}

static int find_free_port(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    auto_fd int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool found = fd >= 0 && bind(fd, (const void *)&address, sizeof address) == 0 &&
                 getsockname(fd, (void *)&address, &(socklen_t){sizeof address}) == 0;
    return found ? ntohs(address.sin_port) : USUAL_PORT;
}

/* Its submission borrows from it. */
typedef struct {
    Actor owner;
    Job image_of;
    int port;
    Submission submission;
} Recruit;

static void recruit_clear(Recruit *recruit)
{
    submission_clear(&recruit->submission);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recruit, recruit_clear)

static bool draft(Txn *txn, const Service *service, const Revision *revision, Recruit *recruit,
                  GError **error)
{
    Server *server = txn->context;
    recruit->image_of = (Job){.image = revision->image, .image_digest = revision->image_digest};
    recruit->port = service_settings_port(revision->settings)
                        ?: server_is_single_user(server) ? find_free_port()
                                                         : USUAL_PORT;
    recruit->submission = (Submission){
        .server = server,
        .owner = &recruit->owner,
        .spec =
            service_settings_to_job_spec(revision->settings, service->name, recruit->port, error),
        .image_of = &recruit->image_of,
        .service_id = service->id,
    };
    return recruit->submission.spec &&
           actor_for_owner(txn->db, service->user_id, &recruit->owner, error);
}

bool replica_rehearse(Txn *txn, const Service *service, Revision *revision, const Document *source,
                      GError **error)
{
    g_auto(Recruit) recruit = {0};
    if (!replicas_check_count(txn->context, service, revision, error) ||
        !draft(txn, service, revision, &recruit, error)) {
        return false;
    }
    recruit.submission.source = source;
    if (!submission_rehearse(txn->db, &recruit.submission, error)) {
        return false;
    }
    const Job *job = recruit.submission.job;
    g_autoptr(json_t) pinned = json_loads(job->spec_json, 0, NULL);
    json_object_set(revision->settings, "model", json_object_get(pinned, "model"));
    json_object_set(revision->settings, "dataset", json_object_get(pinned, "dataset"));
    g_free(revision->image);
    g_free(revision->image_digest);
    revision->image = g_strdup(job->image);
    revision->image_digest = g_strdup(job->image_digest);
    return true;
}

bool replica_start(Txn *txn, const Service *service, int number, int64_t *job_id, GError **error)
{
    g_autoptr(Revision) revision = revision_load(txn->db, service->id, number, error);
    g_auto(Recruit) recruit = {0};
    if (!revision || !revision_check_model(txn->db, revision, error) ||
        !draft(txn, service, revision, &recruit, error) ||
        !submission_store(txn, &recruit.submission, error)) {
        return false;
    }
    *job_id = recruit.submission.job->id;
    return db_run(txn->db,
                  "INSERT INTO service_replicas (job_id, service_id, revision, port,"
                  " ready_attempt, given_room, retired_ms, is_past)"
                  " VALUES ($1, $2, $3, $4, 0, 0, 0, 0)",
                  WITH(INT(*job_id), INT(service->id), INT(number), INT(recruit.port)), error);
}

bool replica_store(Txn *txn, const Replica *replica, GError **error)
{
    return db_run(txn->db,
                  "UPDATE service_replicas SET ready_attempt = $2, given_room = $3, retired_ms = $4"
                  " WHERE job_id = $1",
                  WITH(INT(replica->job->id), INT(replica->ready_attempt), INT(replica->given_room),
                       INT(replica->retired_ms)),
                  error);
}

bool replica_stop(Txn *txn, const Replica *replica, const char *reason, GError **error)
{
    const Server *server = txn->context;
    return job_stop(txn, replica->job, CAUSE_STOPPED, reason, server->config->stop_grace_s, error);
}

bool replica_forget(Txn *txn, const Service *service, const Replica *replica, GError **error)
{
    if (!db_run(txn->db, "UPDATE service_replicas SET is_past = 1 WHERE job_id = $1",
                WITH(INT(replica->job->id)), error)) {
        return false;
    }
    g_autoptr(Rows) old =
        db_query(txn->db,
                 JOB_SELECT " JOIN service_replicas r ON r.job_id = j.id WHERE r.service_id = $1"
                            " AND r.is_past = 1 ORDER BY j.finished_ms DESC LIMIT 10 OFFSET $2",
                 WITH(INT(service->id), INT(PAST_KEPT)), error);
    while (old && rows_next(old)) {
        g_autoptr(Job) job = job_from_row(old);
        if (job_check_removable(txn->db, job, NULL) && !job_remove(txn, job, error)) {
            return false;
        }
    }
    return old;
}
