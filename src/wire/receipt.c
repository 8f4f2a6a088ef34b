#include "wire/receipt.h"

#include "base/error.h"
#include "base/fd.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

enum {
    /* JSON can take six bytes for one. */
    MESSAGE_BYTES_MAX = RECEIPT_BYTES / 6 - 16
};

void receipt_set_patience(int channel, int seconds)
{
    const struct timeval patience = {seconds};
    fcntl(channel, F_SETFL, 0);
    setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

void receipt_send(int channel, json_t *facts, const GError *failure)
{
    g_autofree char *message = failure ? g_strndup(failure->message, MESSAGE_BYTES_MAX) : NULL;
    g_autoptr(json_t) receipt =
        failure ? json_pack("{sb so sb}", "receipt", true, "error", json_text(message), "passing",
                            error_code(failure) == ERROR_UNAVAILABLE)
                : json_pack("{sb}", "receipt", true);
    json_object_update(receipt, facts);
    char block[RECEIPT_BYTES] = "";
    json_dumpb(receipt, block, sizeof block, JSON_COMPACT);
    fd_write_all(channel, block, sizeof block);
}

json_t *receipt_parse(const char *block, size_t size, GError **error)
{
    g_autoptr(json_t) receipt =
        size == RECEIPT_BYTES ? json_loadb(block, strnlen(block, size), 0, NULL) : NULL;
    const char *failure = json_get_text(receipt, "error");
    if (!json_get_bool(receipt, "receipt")) {
        error_set(error, ERROR_UNAVAILABLE, "the node's agent broke off, or is too old for that");
    } else if (failure) {
        error_set(error, json_get_bool(receipt, "passing") ? ERROR_UNAVAILABLE : ERROR_CONFLICT,
                  "%s", failure);
    } else {
        return g_steal_pointer(&receipt);
    }
    return NULL;
}
