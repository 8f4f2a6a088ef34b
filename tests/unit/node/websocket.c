#include "base/fd.h"
#include "pair.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

static void assert_message(GBytes *message, const void *expected, size_t size)
{
    g_assert_nonnull(message);
    g_assert_cmpmem(g_bytes_get_data(message, NULL), g_bytes_get_size(message), expected, size);
    g_bytes_unref(message);
}

/* Pumps both ends on this thread until the receiver has a message or is over. */
static GBytes *carry(WebSocket *sender, WebSocket *receiver)
{
    for (;;) {
        websocket_pump(sender);
        bool connected = websocket_pump(receiver);
        GBytes *message = websocket_take(receiver);
        if (message || !connected) {
            return message;
        }
    }
}

static void test_the_accept_key_is_the_rfcs(void)
{
    g_autofree char *key = websocket_accept_key("dGhlIHNhbXBsZSBub25jZQ==");
    g_assert_cmpstr(key, ==, "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
}

static void test_messages_of_any_size_cross_both_ways(void)
{
    static const size_t sizes[] = {0, 1, 125, 126, 65535, 65536, WEBSOCKET_MESSAGE_BYTES_MAX};
    g_auto(Pair) pair = pair_open();
    g_autofree char *bytes = g_malloc(WEBSOCKET_MESSAGE_BYTES_MAX);
    for (size_t i = 0; i < WEBSOCKET_MESSAGE_BYTES_MAX; i++) {
        bytes[i] = (char)(i % 251);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        size_t head = sizes[i] / 2;
        websocket_queue(pair.client, bytes, head, bytes + head, sizes[i] - head);
        assert_message(carry(pair.client, pair.server), bytes, sizes[i]);
        websocket_queue(pair.server, NULL, 0, bytes, sizes[i]);
        assert_message(carry(pair.server, pair.client), bytes, sizes[i]);
    }
}

static void test_an_oversized_message_ends_the_connection(void)
{
    g_auto(Pair) pair = pair_open();
    g_autofree char *bytes = g_malloc0(WEBSOCKET_MESSAGE_BYTES_MAX);
    websocket_queue(pair.client, "x", 1, bytes, WEBSOCKET_MESSAGE_BYTES_MAX);
    g_assert_null(carry(pair.client, pair.server));
}

static void test_fragments_are_joined_and_pings_answered(void)
{
    static const char frames[] = "\x01\x03Hel"
                                 "\x89\x01?"
                                 "\x80\x02lo";
    g_auto(Pair) pair = pair_open();
    g_assert_true(fd_write_all(pair.server_fd, frames, strlen(frames)));
    assert_message(await_message(pair.client), "Hello", 5);

    unsigned char pong[7];
    g_assert_cmpint(read(pair.server_fd, pong, sizeof pong), ==, sizeof pong);
    g_assert_cmphex(pong[0], ==, 0x8a);
    g_assert_cmpint(pong[6] ^ pong[2], ==, '?');
}

static void test_early_bytes_come_first(void)
{
    g_auto(Pair) pair = pair_open();
    const WebSocketTransport transport = websocket_transport_for(pair.client_fd);
    g_autoptr(GBytes) early = g_bytes_new_static("\x82\x04ri", 4);
    g_autoptr(WebSocket) client = websocket_new(WEBSOCKET_CLIENT, &transport, early);
    g_assert_true(fd_write_all(pair.server_fd, "se", 2));
    assert_message(await_message(client), "rise", 4);
}

static void test_a_client_has_to_mask(void)
{
    g_auto(Pair) pair = pair_open();
    g_assert_true(fd_write_all(pair.client_fd, "\x82\x01x", 3));
    g_assert_null(await_message(pair.server));
}

static void test_untaken_messages_hold_back_the_sender(void)
{
    static const char block[1 << 16];
    const int count = 100;
    g_auto(Pair) pair = pair_open();
    for (int i = 0; i < count; i++) {
        websocket_queue(pair.server, NULL, 0, block, sizeof block);
    }
    while (websocket_events(pair.client) & POLLIN) {
        g_assert_true(websocket_pump(pair.server) && websocket_pump(pair.client));
    }
    g_assert_cmpuint(websocket_backlog(pair.server), >, count / 2 * sizeof block);
    for (int i = 0; i < count; i++) {
        assert_message(carry(pair.server, pair.client), block, sizeof block);
    }
}

static void *finish(void *socket)
{
    websocket_finish(socket, 60000);
    return NULL;
}

static void test_finishing_sends_what_was_queued_first(void)
{
    static const char block[1 << 20];
    g_auto(Pair) pair = pair_open();
    websocket_queue(pair.server, NULL, 0, block, sizeof block);
    websocket_queue(pair.server, NULL, 0, "last", 4);
    GThread *thread = g_thread_new("finish", finish, pair.server);
    assert_message(await_message(pair.client), block, sizeof block);
    assert_message(await_message(pair.client), "last", 4);
    g_assert_null(await_message(pair.client));
    g_thread_join(thread);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/websocket/accept-key", test_the_accept_key_is_the_rfcs);
    g_test_add_func("/websocket/any-size", test_messages_of_any_size_cross_both_ways);
    g_test_add_func("/websocket/oversized", test_an_oversized_message_ends_the_connection);
    g_test_add_func("/websocket/fragments", test_fragments_are_joined_and_pings_answered);
    g_test_add_func("/websocket/early-bytes", test_early_bytes_come_first);
    g_test_add_func("/websocket/unmasked", test_a_client_has_to_mask);
    g_test_add_func("/websocket/back-pressure", test_untaken_messages_hold_back_the_sender);
    g_test_add_func("/websocket/finish", test_finishing_sends_what_was_queued_first);
    return g_test_run();
}
