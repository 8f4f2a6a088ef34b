#include "base/error.h"
#include "base/fd.h"
#include "base/file.h"
#include "http/server/certificate.h"
#include "http/server/server.h"
#include "pair.h"

#include <gnutls/gnutls.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define HEAD(line) line " HTTP/1.1\r\nHost: test\r\n"
#define UPGRADE                                                                                    \
    HEAD("GET /echo")                                                                              \
    "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"                   \
    "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n"

typedef struct {
    bool tls;
    int idle_seconds;
} Setting;

typedef struct {
    char *folder, *certificate, *key;
    bool tls;
    HttpServer *server;
    GAsyncQueue *gate;    /* /held and /stream wait here. */
    int begun, destroyed; /* Atomic. */
} Fixture;

typedef struct {
    int fd;
    gnutls_session_t tls;
    gnutls_certificate_credentials_t trust;
} Client;

typedef struct {
    Fixture *fixture;
    size_t body_bytes;
    int pieces_streamed;
} State;

static void state_free(void *data)
{
    State *state = data;
    g_atomic_int_inc(&state->fixture->destroyed);
    g_free(state);
}

static bool is_for(const HttpRequest *request, const char *path)
{
    return g_str_equal(http_request_path(request), path);
}

static void respond(HttpRequest *request, int status, char *text)
{
    g_autoptr(GBytes) body = g_bytes_new_take(text, strlen(text));
    http_respond(request, status, "text/plain", body);
}

static void on_begin(HttpRequest *request, void *data)
{
    Fixture *fixture = data;
    g_atomic_int_inc(&fixture->begun);
    http_request_set_data(request, g_memdup2(&(State){fixture}, sizeof(State)), state_free);
    if (is_for(request, "/refused")) {
        respond(request, 403, g_strdup("not for you."));
    }
}

static bool on_body(HttpRequest *request, G_GNUC_UNUSED const void *piece, size_t size,
                    G_GNUC_UNUSED void *data)
{
    State *state = http_request_data(request);
    state->body_bytes += size;
    return true;
}

static ssize_t stream_twice(void *data, void *buffer, size_t size)
{
    State *state = data;
    if (state->pieces_streamed == 1) {
        g_async_queue_pop(state->fixture->gate);
    }
    state->pieces_streamed++;
    return state->pieces_streamed > 2
               ? 0
               : g_snprintf(buffer, size, "piece %d.", state->pieces_streamed);
}

static void echo(WebSocket *socket, G_GNUC_UNUSED void *data)
{
    /* Behind TLS the socket is not TCP, and this stays as it is. */
    int sends_at_once = true;
    getsockopt(websocket_fd(socket), IPPROTO_TCP, TCP_NODELAY, &sends_at_once,
               &(socklen_t){sizeof sends_at_once});
    g_assert_true(sends_at_once);
    for (GBytes *message; (message = await_message(socket)); g_bytes_unref(message)) {
        send_message(socket, g_bytes_get_data(message, NULL), g_bytes_get_size(message));
    }
}

static void on_end(HttpRequest *request, G_GNUC_UNUSED void *data)
{
    State *state = http_request_data(request);
    if (is_for(request, "/held")) {
        g_async_queue_pop(state->fixture->gate);
    }
    if (is_for(request, "/stream")) {
        http_respond_stream(request, "text/plain", stream_twice, state, NULL);
    } else if (!is_for(request, "/echo") || !http_respond_websocket(request, echo, NULL, NULL)) {
        respond(request, 200,
                g_strdup_printf("%s %s ? %s from %s, %zu bytes of %ld.",
                                http_request_method(request), http_request_path(request),
                                http_request_query(request), http_request_peer(request),
                                state->body_bytes, (long)http_request_length(request)));
    }
}

static HttpServerOptions options_for(Fixture *fixture)
{
    static const HttpHandler handler = {on_begin, on_body, on_end};
    return (HttpServerOptions){"127.0.0.1",  0,        fixture->certificate,
                               fixture->key, &handler, fixture};
}

static void set_up(Fixture *fixture, const void *data)
{
    const Setting *setting = data;
    g_autoptr(GError) error = NULL;
    fixture->tls = setting->tls;
    fixture->gate = g_async_queue_new();
    fixture->folder = g_dir_make_tmp("berth-http-XXXXXX", NULL);
    fixture->certificate = g_build_filename(fixture->folder, "certificate.pem", NULL);
    fixture->key = g_build_filename(fixture->folder, "key.pem", NULL);
    certificate_ensure(fixture->certificate, fixture->key, "berth.example", &error);
    g_assert_no_error(error);
    HttpServerOptions options = options_for(fixture);
    options.idle_seconds = setting->idle_seconds;
    fixture->server = http_server_start(&options, &error);
    g_assert_no_error(error);
}

static void tear_down(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    http_server_stop(fixture->server);
    g_assert_cmpint(fixture->destroyed, ==, fixture->begun);
    g_assert_true(tree_remove(fixture->folder, NULL));
    g_async_queue_unref(fixture->gate);
    g_free(fixture->folder);
    g_free(fixture->certificate);
    g_free(fixture->key);
}

static int dial(const Fixture *fixture)
{
    const struct sockaddr_in address = {
        AF_INET, htons(http_server_port(fixture->server)), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    g_assert_no_errno(connect(fd, (const void *)&address, sizeof address));
    return fd;
}

static Client client_open(const Fixture *fixture)
{
    Client client = {dial(fixture)};
    if (fixture->tls) {
        gnutls_certificate_allocate_credentials(&client.trust);
        gnutls_certificate_set_x509_trust_file(client.trust, fixture->certificate,
                                               GNUTLS_X509_FMT_PEM);
        gnutls_init(&client.tls, GNUTLS_CLIENT | GNUTLS_NO_SIGNAL);
        gnutls_set_default_priority(client.tls);
        gnutls_credentials_set(client.tls, GNUTLS_CRD_CERTIFICATE, client.trust);
        gnutls_session_set_verify_cert(client.tls, "berth.example", 0);
        gnutls_transport_set_int(client.tls, client.fd);
        g_assert_cmpint(gnutls_handshake(client.tls), ==, 0);
    }
    return client;
}

static void client_close(Client *client)
{
    g_clear_pointer(&client->tls, gnutls_deinit);
    g_clear_pointer(&client->trust, gnutls_certificate_free_credentials);
    fd_close(&client->fd);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Client, client_close)

static bool write_bytes(const Client *client, const char *bytes, size_t size)
{
    for (ssize_t count = 0; size > 0; bytes += count, size -= count) {
        count = client->tls ? gnutls_record_send(client->tls, bytes, size)
                            : send(client->fd, bytes, size, MSG_NOSIGNAL);
        if (count <= 0) {
            return false;
        }
    }
    return true;
}

static void say(const Client *client, const char *text)
{
    g_assert_true(write_bytes(client, text, strlen(text)));
}

/* Reads until what has come holds `wanted`, or if that is NULL, until the end. */
static char *hear(const Client *client, const char *wanted)
{
    GString *heard = g_string_new("");
    char bytes[16384];
    while (!wanted || !strstr(heard->str, wanted)) {
        ssize_t count = client->tls ? gnutls_record_recv(client->tls, bytes, sizeof bytes)
                                    : recv(client->fd, bytes, sizeof bytes, 0);
        if (count <= 0) {
            break;
        }
        g_string_append_len(heard, bytes, count);
    }
    return g_string_free(heard, false);
}

static void expect(const Client *client, const char *wanted)
{
    g_autofree char *heard = hear(client, wanted);
    g_assert_cmpstr(strstr(heard, wanted) ? wanted : heard, ==, wanted);
}

static void expect_end(const Client *client)
{
    g_autofree char *heard = hear(client, NULL);
    g_assert_cmpstr(heard, ==, "");
}

static void test_one_connection_serves_many_requests(Fixture *fixture, G_GNUC_UNUSED const void *no)
{
    g_auto(Client) client = client_open(fixture);
    say(&client, HEAD("GET /a%2Fb?c=d%26e") "\r\n");
    expect(&client, "GET /a%2Fb ? c=d%26e from 127.0.0.1, 0 bytes of 0.");
    say(&client, HEAD("GET /refused") "\r\n");
    expect(&client, "not for you.");
    say(&client, HEAD("POST /") "Content-Length: 5\r\n\r\nhello");
    expect(&client, "5 bytes of 5.");
    say(&client,
        HEAD("PUT /") "Transfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n");
    expect(&client, "5 bytes of -1.");
}

static void test_ambiguous_framing_is_refused(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    static const char *const requests[] = {
        HEAD("POST /") "Content-Length: 0\r\nContent-Length: 5\r\n\r\n",
        HEAD("POST /") "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n",
        HEAD("POST /") "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n",
        HEAD("POST /") "Transfer-Encoding: gzip, chunked\r\n\r\n",
        HEAD("POST /") "Transfer-Encoding : chunked\r\n\r\n",
        HEAD("POST /") "Content-Length: +5\r\n\r\n",
        HEAD("GET /") "Host: other\r\n\r\n",
        "GET / HTTP/1.1\r\n\r\n",
        "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        g_auto(Client) client = client_open(fixture);
        g_autofree char *both = g_strconcat(requests[i], HEAD("GET /next") "\r\n", NULL);
        say(&client, both);
        g_autofree char *heard = hear(&client, NULL);
        g_assert_true(g_str_has_prefix(heard, "HTTP/1.1 400"));
    }
    g_assert_cmpint(g_atomic_int_get(&fixture->begun), ==, 0);
}

static void test_a_refused_upload_can_read_why(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    const size_t size = 32000000;
    g_autofree char *body = g_malloc0(size);
    g_auto(Client) client = client_open(fixture);
    say(&client, HEAD("PUT /refused") "Content-Length: 32000000\r\n\r\n");
    g_assert_true(write_bytes(&client, body, size));
    expect(&client, "not for you.");
}

static void test_an_abandoned_upload_is_cleared(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    g_auto(Client) client = client_open(fixture);
    say(&client, HEAD("PUT /") "Expect: 100-continue\r\nContent-Length: 9\r\n\r\n");
    expect(&client, "100 Continue");
    client_close(&client);
    while (g_atomic_int_get(&fixture->destroyed) == 0) {
        g_thread_yield();
    }
}

/* With a mask of zeros, so that the text shows. */
static void assert_echoes(const Client *client)
{
    static const char frame[] = "\x82\x84\0\0\0\0ping";
    g_assert_true(write_bytes(client, frame, sizeof frame - 1));
    expect(client, "\x82\x04ping");
}

static void test_only_idle_clients_time_out(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    g_auto(Client) held = client_open(fixture);
    say(&held, HEAD("GET /held") "\r\n");
    g_auto(Client) stream = client_open(fixture);
    say(&stream, HEAD("GET /stream") "\r\n");
    expect(&stream, "piece 1.");
    g_auto(Client) websocket = client_open(fixture);
    say(&websocket, UPGRADE);
    expect(&websocket, "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");

    g_auto(Client) mute = {dial(fixture)};
    g_auto(Client) idle = client_open(fixture);
    say(&idle, HEAD("GET /") "\r\n");
    expect(&idle, "bytes of 0.");
    g_auto(Client) trickling = client_open(fixture);
    say(&trickling, HEAD("GET /") "Slow: ");
    while (write_bytes(&trickling, "z", 1) &&
           poll(&(struct pollfd){trickling.fd, POLLIN}, 1, 100) == 0) {
    }
    expect_end(&mute);
    expect_end(&idle);

    g_async_queue_push(fixture->gate, fixture);
    g_async_queue_push(fixture->gate, fixture);
    expect(&held, "GET /held");
    expect(&stream, "piece 2.\r\n0\r\n\r\n");
    assert_echoes(&websocket);
}

static void test_stopping_closes_websockets(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    g_auto(Client) mute = {dial(fixture)};
    g_auto(Client) client = client_open(fixture);
    say(&client, UPGRADE);
    expect(&client, "\r\n\r\n");
    assert_echoes(&client);
    g_clear_pointer(&fixture->server, http_server_stop);
    expect_end(&client);
    expect_end(&mute);
}

static void test_thousands_may_be_connected(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    enum {
        COUNT = 2000
    };
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    if (limit.rlim_max < 3 * COUNT || setrlimit(RLIMIT_NOFILE, &limit) < 0) {
        g_test_skip("this account may not open enough files");
        return;
    }
    g_autofree Client *clients = g_new(Client, COUNT);
    for (int i = 0; i < COUNT; i++) {
        clients[i] = client_open(fixture);
        say(&clients[i], HEAD("GET /") "\r\n");
        expect(&clients[i], "bytes of 0.");
    }
    for (int i = 0; i < COUNT; i++) {
        client_close(&clients[i]);
    }
}

static void test_a_busy_port_is_explained(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    g_autoptr(GError) error = NULL;
    HttpServerOptions options = options_for(fixture);
    options.port = http_server_port(fixture->server);
    g_assert_null(http_server_start(&options, &error));
    g_assert_error(error, BERTH_ERROR, ERROR_CONFLICT);
}

static void test_a_certificate_is_made_once(Fixture *fixture, G_GNUC_UNUSED const void *unused)
{
    g_autofree char *before = file_read(fixture->certificate, 1 << 20, NULL, NULL);
    g_assert_true(certificate_ensure(fixture->certificate, fixture->key, "other.example", NULL));
    g_autofree char *after = file_read(fixture->certificate, 1 << 20, NULL, NULL);
    g_assert_cmpstr(before, ==, after);

    struct stat key;
    g_assert_no_errno(stat(fixture->key, &key));
    g_assert_cmpint(key.st_mode & 0777, ==, 0600);
}

typedef void Test(Fixture *fixture, const void *unused);

static void add(const char *name, const Setting *setting, Test *test)
{
    g_autofree char *path = g_strconcat(setting->tls ? "/https/" : "/http/", name, NULL);
    g_test_add(path, Fixture, setting, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    static const Setting patient[] = {{false}, {true}}, hasty[] = {{false, 2}, {true, 2}};
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(patient); i++) {
        add("keep-alive", &patient[i], test_one_connection_serves_many_requests);
        add("ambiguous-framing", &patient[i], test_ambiguous_framing_is_refused);
        add("refused-upload", &patient[i], test_a_refused_upload_can_read_why);
        add("abandoned-upload", &patient[i], test_an_abandoned_upload_is_cleared);
        add("timeouts", &hasty[i], test_only_idle_clients_time_out);
        add("stop", &patient[i], test_stopping_closes_websockets);
    }
    add("thousands", patient, test_thousands_may_be_connected);
    add("busy-port", patient, test_a_busy_port_is_explained);
    add("certificate", patient, test_a_certificate_is_made_once);
    return g_test_run();
}
