#include "server/sweeps/director.h"

#include "base/bell.h"
#include "base/clock.h"
#include "server/sweeps/advance.h"

#include <inttypes.h>
#include <stdatomic.h>

enum {
    /* Metrics arrive with no event, so it looks this often while any sweep runs. */
    LOOK_MS = 1000,
    /* And no more often than this, however many jobs change. */
    REST_US = 100 * 1000,
    LOOK_WITH_NONE_MS = 3600 * 1000,
    REFUSED_RETRY_MS = 10000,
};

struct Director {
    Server *server;
    GThread *thread;
    int64_t retry_at_ms; /* The thread's own. */
    atomic_bool is_busy;
    Bell bell;
};

static void direct(Server *server, Rows *row, bool retries)
{
    g_auto(Sweep) sweep = sweep_from_row(row);
    g_autoptr(GError) error = NULL;
    bool may_submit = retries || rows_is_null(row, "problem");
    if (!sweep_halve(server, &sweep, &error) ||
        (may_submit && !sweep_advance(server, &sweep, &error))) {
        g_message("sweep %" PRId64 " is put off: %s", sweep.id, error->message);
    }
}

static void look(Director *director)
{
    /* Before the query, so that no job's change falls between the two. */
    director->is_busy = true;
    g_autoptr(Rows) running = db_pool_query(
        director->server->readers,
        SWEEP_SELECT " WHERE s.state = '" SWEEP_RUNNING "' ORDER BY s.id", NULL, NULL);
    bool retries = clock_monotonic_ms() >= director->retry_at_ms;
    director->retry_at_ms =
        retries ? clock_monotonic_ms() + REFUSED_RETRY_MS : director->retry_at_ms;
    while (running && rows_next(running)) {
        direct(director->server, running, retries);
    }
    director->is_busy = !running || rows_count(running) > 0;
}

static void *work(void *data)
{
    Director *director = data;
    do {
        look(director);
        g_usleep(director->is_busy ? REST_US : 0);
    } while (bell_wait(&director->bell, director->is_busy ? LOOK_MS : LOOK_WITH_NONE_MS));
    return NULL;
}

Director *director_new(Server *server)
{
    Director *director = g_new0(Director, 1);
    director->server = server;
    bell_init(&director->bell);
    return director;
}

void director_start(Director *director)
{
    director->thread = g_thread_new("director", work, director);
}

void director_wake(Director *director)
{
    bell_ring(&director->bell);
}

void director_hear_of_job(Director *director)
{
    if (director->is_busy) {
        bell_ring(&director->bell);
    }
}

void director_stop(Director *director)
{
    bell_stop(&director->bell);
    g_clear_pointer(&director->thread, g_thread_join);
}

void director_free(Director *director)
{
    bell_clear(&director->bell);
    g_free(director);
}
