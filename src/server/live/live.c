#include "server/live/live.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/lock.h"
#include "server/server.h"

#include <sys/eventfd.h>

#define REST_US (250 * G_TIME_SPAN_MILLISECOND)
#define PULSE_US (15 * G_TIME_SPAN_SECOND)

typedef struct {
    Topics topics;
    GHashTable *jobs; /* A set of ids, or NULL. */
} News;

struct Live {
    GThread *herald;

    GMutex news_lock; /* Guards the next three. */
    GCond woken;
    News news;
    bool stopping;

    /* Guards the set and each Subscription. Waking one under it cannot block. */
    GMutex subscriptions_lock;
    GHashTable *subscriptions;
};

typedef struct {
    int64_t id;
    bool has_news;
} WatchedJob;

struct Subscription {
    Live *live;
    int fd;
    bool woken;
    Topics wanted, topics;
    GArray *jobs; /* Of WatchedJob. */
};

static void wake(Subscription *subscription)
{
    if (!subscription->woken) {
        subscription->woken = true;
        eventfd_write(subscription->fd, 1);
    }
}

static void deliver(void *key, void *value G_GNUC_UNUSED, void *data)
{
    Subscription *subscription = key;
    const News *news = data;
    subscription->topics |= news->topics & subscription->wanted;
    bool concerned = subscription->topics;
    for (guint i = 0; news->jobs && i < subscription->jobs->len; i++) {
        WatchedJob *job = &g_array_index(subscription->jobs, WatchedJob, i);
        job->has_news |= g_hash_table_contains(news->jobs, &job->id);
        concerned |= job->has_news;
    }
    if (concerned) {
        wake(subscription);
    }
}

/* Returns false when it is time to stop. */
static bool await_news(Live *live, gint64 rest_until_us, gint64 pulse_at_us, News *news)
{
    LOCK(&live->news_lock);
    while (!live->stopping && g_cond_wait_until(&live->woken, &live->news_lock, rest_until_us)) {
    }
    while (!live->stopping && !live->news.topics && !live->news.jobs &&
           g_cond_wait_until(&live->woken, &live->news_lock, pulse_at_us)) {
    }
    if (live->stopping) {
        return false;
    }
    *news = live->news;
    live->news = (News){0};
    return true;
}

static void *herald(void *data)
{
    Live *live = data;
    gint64 now_us = 0, pulse_at_us = g_get_monotonic_time() + PULSE_US;
    for (News news; await_news(live, now_us + REST_US, pulse_at_us, &news);) {
        now_us = g_get_monotonic_time();
        if (now_us >= pulse_at_us) {
            news.topics |= TOPIC_BIT(TOPIC_PULSE);
            pulse_at_us = now_us + PULSE_US;
        }
        LOCK(&live->subscriptions_lock);
        g_hash_table_foreach(live->subscriptions, deliver, &news);
        g_clear_pointer(&news.jobs, g_hash_table_unref);
    }
    return NULL;
}

Live *live_start(void)
{
    Live *live = g_new0(Live, 1);
    g_mutex_init(&live->news_lock);
    g_cond_init(&live->woken);
    g_mutex_init(&live->subscriptions_lock);
    live->subscriptions = g_hash_table_new(NULL, NULL);
    live->herald = g_thread_new("herald", herald, live);
    return live;
}

void live_free(Live *live)
{
    g_mutex_lock(&live->news_lock);
    live->stopping = true;
    g_cond_signal(&live->woken);
    g_mutex_unlock(&live->news_lock);
    g_thread_join(live->herald);
    g_clear_pointer(&live->news.jobs, g_hash_table_unref);
    g_hash_table_unref(live->subscriptions);
    g_mutex_clear(&live->subscriptions_lock);
    g_cond_clear(&live->woken);
    g_mutex_clear(&live->news_lock);
    g_free(live);
}

void live_announce(Live *live, Topic topic)
{
    LOCK(&live->news_lock);
    if (!live->news.topics) {
        g_cond_signal(&live->woken);
    }
    live->news.topics |= TOPIC_BIT(topic);
}

void live_announce_job(Live *live, int64_t job)
{
    LOCK(&live->news_lock);
    if (!live->news.jobs) {
        live->news.jobs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
        g_cond_signal(&live->woken);
    }
    g_hash_table_add(live->news.jobs, g_memdup2(&job, sizeof job));
}

static void announce_topic(void *server, void *topic)
{
    live_announce(((Server *)server)->live, GPOINTER_TO_INT(topic));
}

void live_announce_after_commit(Txn *txn, Topic topic)
{
    txn_after_commit(txn, announce_topic, GINT_TO_POINTER(topic), NULL);
}

static void announce_job(void *server, void *job)
{
    live_announce_job(((Server *)server)->live, *(int64_t *)job);
}

void live_announce_job_after_commit(Txn *txn, int64_t job)
{
    txn_after_commit(txn, announce_job, g_memdup2(&job, sizeof job), g_free);
}

Subscription *live_subscribe(Live *live, Topics topics, GError **error)
{
    int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (fd < 0) {
        error_set_errno(error, "cannot listen for changes");
        return NULL;
    }
    Subscription *subscription = g_new(Subscription, 1);
    *subscription = (Subscription){live, fd, .wanted = topics,
                                   .jobs = g_array_new(false, false, sizeof(WatchedJob))};
    LOCK(&live->subscriptions_lock);
    g_hash_table_add(live->subscriptions, subscription);
    return subscription;
}

int subscription_fd(const Subscription *subscription)
{
    return subscription->fd;
}

static const WatchedJob *find_job(const GArray *jobs, int64_t id)
{
    for (guint i = 0; i < jobs->len; i++) {
        if (g_array_index(jobs, WatchedJob, i).id == id) {
            return &g_array_index(jobs, WatchedJob, i);
        }
    }
    return NULL;
}

void subscription_watch(Subscription *subscription, const GArray *jobs)
{
    LOCK(&subscription->live->subscriptions_lock);
    g_autoptr(GArray) earlier = subscription->jobs;
    subscription->jobs = g_array_new(false, false, sizeof(WatchedJob));
    for (guint i = 0; i < jobs->len; i++) {
        WatchedJob job = {g_array_index(jobs, int64_t, i)};
        const WatchedJob *known = find_job(earlier, job.id);
        job.has_news = !known || known->has_news;
        if (!find_job(subscription->jobs, job.id)) {
            g_array_append_val(subscription->jobs, job);
        }
        if (job.has_news) {
            wake(subscription);
        }
    }
}

Topics subscription_take(Subscription *subscription, GArray *jobs)
{
    LOCK(&subscription->live->subscriptions_lock);
    eventfd_read(subscription->fd, &(eventfd_t){0});
    subscription->woken = false;
    for (guint i = 0; jobs && i < subscription->jobs->len; i++) {
        WatchedJob *job = &g_array_index(subscription->jobs, WatchedJob, i);
        if (job->has_news) {
            g_array_append_val(jobs, job->id);
        }
        job->has_news = false;
    }
    Topics topics = subscription->topics;
    subscription->topics = 0;
    return topics;
}

void subscription_end(Subscription *subscription)
{
    LOCK(&subscription->live->subscriptions_lock);
    g_hash_table_remove(subscription->live->subscriptions, subscription);
    fd_close(&subscription->fd);
    g_array_unref(subscription->jobs);
    g_free(subscription);
}
