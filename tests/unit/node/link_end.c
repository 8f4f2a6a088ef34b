#include "link_end.h"

static void on_message(G_GNUC_UNUSED Link *link, json_t *message, void *arrivals)
{
    g_async_queue_push(arrivals, json_deep_copy(message));
}

static void on_log(G_GNUC_UNUSED Link *link, WorkerId worker, int64_t offset, const void *bytes,
                   size_t size, void *arrivals)
{
    char name[WORKER_ID_TEXT_SIZE];
    g_async_queue_push(arrivals,
                       json_pack("{s:s, s:s, s:I, s:o}", "type", "log", "worker",
                                 worker_id_format(worker, name), "offset", (json_int_t)offset,
                                 "text", json_stringn_nocheck(bytes, size)));
}

static void on_channel(G_GNUC_UNUSED Link *link, json_t *request, int fd, void *arrivals)
{
    json_t *copy = json_deep_copy(request);
    json_object_set_new(copy, "fd", json_integer(fd));
    g_async_queue_push(arrivals, copy);
}

LinkEnd *link_end_new(void)
{
    LinkEnd *end = g_new0(LinkEnd, 1);
    end->link = link_new();
    end->arrivals = g_async_queue_new_full((GDestroyNotify)json_decref);
    return end;
}

void link_end_run(LinkEnd *end, WebSocket *socket)
{
    static const LinkHandler handler = {on_message, on_log, on_channel};
    g_autoptr(GAsyncQueue) arrivals = g_async_queue_ref(end->arrivals);
    g_autoptr(Link) link = link_ref(end->link);
    link_run(link, socket, &handler, arrivals);
    g_async_queue_push(arrivals, json_pack("{s:s}", "type", "over"));
}

static void *run(void *data)
{
    LinkEnd *end = data;
    link_end_run(end, end->socket);
    return NULL;
}

void link_end_start(LinkEnd *end, WebSocket *socket)
{
    end->socket = socket;
    end->thread = g_thread_new("link", run, end);
}

json_t *link_end_next(LinkEnd *end)
{
    json_t *arrival = g_async_queue_timeout_pop(end->arrivals, G_TIME_SPAN_MINUTE);
    g_assert_nonnull(arrival);
    return arrival;
}

json_t *link_end_expect(LinkEnd *end, const char *type)
{
    json_t *arrival = link_end_next(end);
    g_assert_cmpstr(json_get_text(arrival, "type"), ==, type);
    return arrival;
}

void link_end_free(LinkEnd *end)
{
    link_close(end->link);
    g_clear_pointer(&end->thread, g_thread_join);
    link_unref(end->link);
    g_async_queue_unref(end->arrivals);
    g_free(end);
}
