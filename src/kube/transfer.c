#include "kube/transfer.h"

#include "base/units.h"
#include "http/curl_list.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>

enum {
    CONNECT_TIMEOUT_S = 5,
    /* A cut link sends no reset, and a quiet watch looks just the same. */
    KEEPALIVE_S = 5,
    SILENCE_MS_MAX = 15000,
    POLL_MS = 1000,
};

#define RECEIVED_BYTES_MAX (128 * MIB)

/* A multi handle of one, because only that can wait for a descriptor of ours as well. */
struct KubeConnection {
    CURLM *multi;
    CURL *curl;
};

typedef struct {
    Transfer *transfer;
    CURL *curl;
    bool ended_by_handler;
} Progress;

KubeConnection *kube_connection_new(void)
{
    KubeConnection *connection = g_new(KubeConnection, 1);
    *connection = (KubeConnection){curl_multi_init(), curl_easy_init()};
    return connection;
}

void kube_connection_free(KubeConnection *connection)
{
    curl_easy_cleanup(connection->curl);
    curl_multi_cleanup(connection->multi);
    g_free(connection);
}

static int status_of(CURL *curl)
{
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

/* No line ends before `from`. */
static bool hand_over_lines(Progress *progress, size_t from)
{
    const Transfer *transfer = progress->transfer;
    GString *text = transfer->received;
    size_t start = 0;
    for (const char *end; (end = memchr(text->str + from, '\n', text->len - from)); start = from) {
        from = end + 1 - text->str;
        g_autoptr(json_t) event = json_loadb(text->str + start, from - start, JSON_ALLOW_NUL, NULL);
        if (!event) {
            return false;
        }
        if (!transfer->handler(event, transfer->data)) {
            progress->ended_by_handler = true;
            return false;
        }
    }
    g_string_erase(text, 0, (gssize)start);
    return true;
}

static size_t on_body(char *bytes, size_t one G_GNUC_UNUSED, size_t size, void *data)
{
    Progress *progress = data;
    GString *received = progress->transfer->received;
    size_t before = received->len;
    if (before + size > RECEIVED_BYTES_MAX) {
        return 0;
    }
    g_string_append_len(received, bytes, (gssize)size);
    bool streams = progress->transfer->handler && status_of(progress->curl) == 200;
    return !streams || hand_over_lines(progress, before) ? size : 0;
}

static int on_socket(void *data G_GNUC_UNUSED, curl_socket_t fd, curlsocktype type G_GNUC_UNUSED)
{
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){SILENCE_MS_MAX}, sizeof(int));
    return CURL_SOCKOPT_OK;
}

/* libcurl takes PEM from memory only with some TLS libraries, and from a file with all. */
static void set_file(CURL *curl, CURLoption option, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    curl_easy_setopt(curl, option, path);
}

static void set_trust(CURL *curl, const Route *route)
{
    if (route->authority >= 0) {
        set_file(curl, CURLOPT_CAINFO, route->authority);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    if (route->credentials->key_pair >= 0) {
        set_file(curl, CURLOPT_SSLCERT, route->credentials->key_pair);
        set_file(curl, CURLOPT_SSLKEY, route->credentials->key_pair);
    }
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, route->access->insecure ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, route->access->insecure ? 0L : 2L);
}

/* To verify another name than the host's, the URL gets that name and is diverted to the host.
 * Returns the diversion, which must outlive the transfer. */
static CurlList *set_url(CURL *curl, const KubeAccess *access, const char *path)
{
    g_autoptr(GString) url = g_string_new(access->server);
    g_autofree char *host = NULL;
    CurlList *diversion = NULL;
    if (access->server_name && g_uri_split_network(url->str, 0, NULL, &host, NULL, NULL)) {
        g_autofree char *spelled = strchr(host, ':') ? g_strconcat("[", host, "]", NULL) : NULL;
        g_autofree char *rule = g_strconcat("::", spelled ?: host, ":", NULL);
        g_autofree char *from = g_strconcat("//", spelled ?: host, NULL);
        g_autofree char *to = g_strconcat("//", access->server_name, NULL);
        g_string_replace(url, from, to, 1);
        diversion = curl_slist_append(NULL, rule);
    }
    curl_easy_setopt(curl, CURLOPT_URL, g_string_append(url, path)->str);
    curl_easy_setopt(curl, CURLOPT_CONNECT_TO, diversion);
    curl_easy_setopt(curl, CURLOPT_PROXY, access->proxy);
    return diversion;
}

/* Returns the headers, which must outlive the transfer. */
static CurlList *set_request(CURL *curl, const Transfer *transfer, const char *token)
{
    CurlList *headers =
        curl_slist_append(NULL, g_str_equal(transfer->method, "PATCH")
                                    ? "Content-Type: application/strategic-merge-patch+json"
                                    : "Content-Type: application/json");
    headers = curl_slist_append(headers, "Expect:");
    if (token) {
        g_autofree char *line = g_strconcat("Authorization: Bearer ", token, NULL);
        headers = curl_slist_append(headers, line);
    }
    if (transfer->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, transfer->body);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, transfer->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "berth/" BERTH_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)transfer->timeout_s);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_S);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_S);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, on_socket);
    return headers;
}

static CURLcode drive(const KubeConnection *connection, int cancelled)
{
    curl_multi_add_handle(connection->multi, connection->curl);
    struct curl_waitfd cancel = {cancelled, CURL_WAIT_POLLIN};
    int running = 1;
    while (!cancel.revents && curl_multi_perform(connection->multi, &running) == CURLM_OK &&
           running) {
        curl_multi_poll(connection->multi, &cancel, 1, POLL_MS, NULL);
    }
    const CURLMsg *done = curl_multi_info_read(connection->multi, &(int){0});
    CURLcode result = done ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_multi_remove_handle(connection->multi, connection->curl);
    return result;
}

static void note_answer(Transfer *transfer, CURL *curl)
{
    curl_off_t retry_after_s = 0;
    const char *own_address = NULL;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after_s);
    curl_easy_getinfo(curl, CURLINFO_LOCAL_IP, &own_address);
    transfer->status = status_of(curl);
    transfer->retry_after_s = (int)MIN(retry_after_s, G_MAXINT);
    transfer->own_address = own_address && *own_address ? g_strdup(own_address) : NULL;
}

bool transfer_run(Transfer *transfer, KubeConnection *connection, const Route *route,
                  GError **error)
{
    CURL *curl = connection->curl;
    Progress progress = {transfer, curl};
    char detail[CURL_ERROR_SIZE] = "";
    transfer_clear(transfer);
    transfer->received = g_string_new("");

    g_autoptr(CurlList) diversion G_GNUC_UNUSED = set_url(curl, route->access, transfer->path);
    g_autoptr(CurlList) headers G_GNUC_UNUSED =
        set_request(curl, transfer, route->credentials->token);
    set_trust(curl, route);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &progress);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    CURLcode result = drive(connection, route->cancelled);
    note_answer(transfer, curl);
    curl_easy_reset(curl);

    if (result == CURLE_OK || progress.ended_by_handler) {
        return true;
    }
    bool untrusted = result == CURLE_PEER_FAILED_VERIFICATION ||
                     result == CURLE_SSL_CACERT_BADFILE || result == CURLE_SSL_CERTPROBLEM;
    g_set_error(error, KUBE_ERROR, untrusted ? KUBE_UNTRUSTED : KUBE_UNREACHABLE,
                "cannot %s the API server at %s: %s", untrusted ? "trust" : "reach",
                route->access->server, *detail ? detail : curl_easy_strerror(result));
    return false;
}

void transfer_clear(Transfer *transfer)
{
    if (transfer->received) {
        g_string_free(g_steal_pointer(&transfer->received), true);
    }
    g_clear_pointer(&transfer->own_address, g_free);
}
