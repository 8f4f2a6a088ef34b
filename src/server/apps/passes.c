#include "server/apps/passes.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/lock.h"
#include "server/accounts/tokens.h"
#include "server/site/state_folder.h"

#include <inttypes.h>
#include <sodium.h>
#include <string.h>

#define TICKET_LIFE_MS (5 * INT64_C(60000))
#define PASS_LIFE_S (30 * INT64_C(86400))

enum {
    TICKETS_FOR_EACH_USER = 200,
    MAC_DIGITS = 32,
    KEY_BYTES_MAX = 1024,
};

struct Passes {
    char *key;
    GMutex lock; /* Guards the tickets, of which the newest is first. */
    GQueue tickets;
};

typedef struct {
    int64_t user_id, origin_id, expires_ms;
    char *hash, *pass;
} Ticket;

static void ticket_free(void *data)
{
    Ticket *ticket = data;
    g_free(ticket->hash);
    g_free(ticket->pass);
    g_free(ticket);
}

Passes *passes_open(const Server *server, GError **error)
{
    g_autofree char *path = state_path(server->state, "keys/apps.key");
    g_autofree char *key = file_read(path, KEY_BYTES_MAX, NULL, NULL);
    if (!key || !*key) {
        g_free(key);
        key = token_generate();
        if (!file_write(path, key, strlen(key), 0600, error)) {
            return NULL;
        }
    }
    Passes *passes = g_new0(Passes, 1);
    passes->key = g_steal_pointer(&key);
    g_mutex_init(&passes->lock);
    return passes;
}

void passes_free(Passes *passes)
{
    g_queue_clear_full(&passes->tickets, ticket_free);
    g_mutex_clear(&passes->lock);
    g_free(passes->key);
    g_free(passes);
}

static char *pass_write(const Passes *passes, int64_t origin_id, int64_t session_id,
                        int64_t token_id, int64_t ends_s)
{
    g_autofree char *claim =
        g_strdup_printf("%" PRId64 ".%" PRId64 ".%" PRId64, session_id, token_id, ends_s);
    g_autofree char *signed_text = g_strdup_printf("%s at %" PRId64, claim, origin_id);
    g_autofree char *mac = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)passes->key,
                                                     strlen(passes->key), signed_text, -1);
    return g_strdup_printf("%s.%.*s", claim, MAC_DIGITS, mac);
}

PassVerdict pass_read(const Passes *passes, int64_t origin_id, const char *pass, Actor *actor)
{
    g_auto(GStrv) parts = g_strsplit(pass ?: "", ".", 4);
    if (!pass || g_strv_length(parts) != 4) {
        return PASS_FOREIGN;
    }
    int64_t session_id = g_ascii_strtoll(parts[0], NULL, 10);
    int64_t token_id = g_ascii_strtoll(parts[1], NULL, 10);
    int64_t ends_s = g_ascii_strtoll(parts[2], NULL, 10);
    g_autofree char *genuine = pass_write(passes, origin_id, session_id, token_id, ends_s);
    if (strlen(pass) != strlen(genuine) || sodium_memcmp(pass, genuine, strlen(genuine)) != 0) {
        return PASS_FOREIGN;
    }
    if (ends_s <= clock_now_ms() / 1000) {
        return PASS_EXPIRED;
    }
    *actor = (Actor){.session_id = session_id, .token_id = token_id};
    return PASS_GOOD;
}

/* Drops those that have expired, and that user's oldest. */
static void make_room(GQueue *tickets, int64_t user_id)
{
    int64_t now_ms = clock_monotonic_ms();
    int held = 0;
    for (GList *link = tickets->head, *next; link; link = next) {
        Ticket *ticket = link->data;
        next = link->next;
        if (ticket->expires_ms <= now_ms ||
            (ticket->user_id == user_id && ++held >= TICKETS_FOR_EACH_USER)) {
            g_queue_delete_link(tickets, link);
            ticket_free(ticket);
        }
    }
}

char *ticket_issue(Passes *passes, int64_t origin_id, const Actor *actor)
{
    char *secret = token_generate();
    const Ticket ticket = {
        actor->user_id,
        origin_id,
        clock_monotonic_ms() + TICKET_LIFE_MS,
        token_hash(secret),
        pass_write(passes, origin_id, actor->session_id, actor->token_id,
                   clock_now_ms() / 1000 + PASS_LIFE_S),
    };
    LOCK(&passes->lock);
    make_room(&passes->tickets, actor->user_id);
    g_queue_push_head(&passes->tickets, g_memdup2(&ticket, sizeof ticket));
    return secret;
}

char *ticket_redeem(Passes *passes, int64_t origin_id, const char *ticket)
{
    g_autofree char *hash = token_hash(ticket);
    LOCK(&passes->lock);
    make_room(&passes->tickets, 0);
    for (GList *link = passes->tickets.head; link; link = link->next) {
        Ticket *found = link->data;
        if (found->origin_id == origin_id && g_str_equal(found->hash, hash)) {
            char *pass = g_steal_pointer(&found->pass);
            g_queue_delete_link(&passes->tickets, link);
            ticket_free(found);
            return pass;
        }
    }
    return NULL;
}
