/* libcurl wants to pull a body and push an answer. Its callbacks pause the transfer whenever our
 * caller has nothing to give, or has yet to take what came. */
#include "http/client/exchange.h"

#include "base/clock.h"
#include "base/error.h"
#include "http/client/connection.h"
#include "http/curl_list.h"

#include <string.h>

enum {
    BUFFER_BYTES = 64 << 10,
    PATIENCE_MS = 10 * 60 * 1000,
    POLL_MS = 1000,
};

struct Exchange {
    CURLM *multi;
    CURL *curl;
    CurlList *headers;
    HttpResponse *response; /* Its body holds what has come and has not been read. */
    const char *unsent;
    size_t unsent_size;
    bool body_ended, head_came, over;
    CURLcode result;
};

static size_t on_read(char *buffer, size_t size, size_t count, void *data)
{
    Exchange *exchange = data;
    size_t given = MIN(size * count, exchange->unsent_size);
    if (given == 0) {
        return exchange->body_ended ? 0 : CURL_READFUNC_PAUSE;
    }
    memcpy(buffer, exchange->unsent, given);
    exchange->unsent += given;
    exchange->unsent_size -= given;
    return given;
}

static size_t on_header(char *line, size_t one G_GNUC_UNUSED, size_t size, void *data)
{
    Exchange *exchange = data;
    response_add_line(exchange->response, line, size);
    exchange->head_came |= size <= strlen("\r\n");
    return size;
}

static size_t on_body(char *bytes, size_t one G_GNUC_UNUSED, size_t size, void *data)
{
    GString *body = ((Exchange *)data)->response->body;
    if (body->len >= BUFFER_BYTES) {
        return CURL_WRITEFUNC_PAUSE;
    }
    g_string_append_len(body, bytes, (gssize)size);
    return size;
}

Exchange *exchange_begin(const ExchangeRequest *request)
{
    Exchange *exchange = g_new(Exchange, 1);
    CURL *curl = curl_easy_init();
    *exchange =
        (Exchange){curl_multi_init(), curl, curl_slist_append(NULL, "Expect:"), response_new()};
    for (char *const *line = request->headers; line && *line; line++) {
        exchange->headers = curl_slist_append(exchange->headers, *line);
    }
    g_autofree char *url = g_strconcat("http://localhost", request->target, NULL);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, request->socket);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, (long)(request->length != 0));
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->length);
    if (g_str_equal(request->method, "HEAD")) {
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, exchange->headers);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_read);
    curl_easy_setopt(curl, CURLOPT_READDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    curl_multi_add_handle(exchange->multi, curl);
    return exchange;
}

static void step(Exchange *exchange)
{
    int running = 0, left = 0;
    curl_multi_perform(exchange->multi, &running);
    if (running == 0) {
        const CURLMsg *message = curl_multi_info_read(exchange->multi, &left);
        exchange->result = message ? message->data.result : CURLE_FAILED_INIT;
        exchange->over = true;
    }
}

static bool run_until(Exchange *exchange, bool (*enough)(const Exchange *), GError **error)
{
    int64_t deadline_ms = clock_monotonic_ms() + PATIENCE_MS;
    if (!exchange->over && !enough(exchange)) {
        curl_easy_pause(exchange->curl, CURLPAUSE_CONT);
        step(exchange);
    }
    while (!exchange->over && !enough(exchange)) {
        if (clock_monotonic_ms() > deadline_ms) {
            return fail(error, ERROR_UNAVAILABLE, "it does not answer");
        }
        curl_multi_poll(exchange->multi, NULL, 0, POLL_MS, NULL);
        step(exchange);
    }
    return enough(exchange) || exchange->result == CURLE_OK ||
           fail(error, ERROR_UNAVAILABLE, "%s", curl_easy_strerror(exchange->result));
}

static bool has_sent(const Exchange *exchange)
{
    return exchange->unsent_size == 0 || exchange->head_came;
}

static bool has_head(const Exchange *exchange)
{
    return exchange->head_came;
}

static bool has_body(const Exchange *exchange)
{
    return exchange->response->body->len > 0;
}

bool exchange_write(Exchange *exchange, const void *piece, size_t size, GError **error)
{
    exchange->unsent = piece;
    exchange->unsent_size = size;
    bool sent = run_until(exchange, has_sent, error);
    exchange->unsent_size = 0;
    return sent;
}

const HttpResponse *exchange_await(Exchange *exchange, GError **error)
{
    exchange->body_ended = true;
    return run_until(exchange, has_head, error) ? exchange->response : NULL;
}

ssize_t exchange_read(void *data, void *buffer, size_t size)
{
    Exchange *exchange = data;
    if (!run_until(exchange, has_body, NULL)) {
        return -1;
    }
    GString *body = exchange->response->body;
    size_t count = MIN(size, body->len);
    memcpy(buffer, body->str, count);
    g_string_erase(body, 0, (gssize)count);
    return (ssize_t)count;
}

void exchange_free(Exchange *exchange)
{
    curl_multi_remove_handle(exchange->multi, exchange->curl);
    curl_easy_cleanup(exchange->curl);
    curl_multi_cleanup(exchange->multi);
    curl_slist_free_all(exchange->headers);
    http_response_free(exchange->response);
    g_free(exchange);
}
