/* One request to a server on a unix socket, whose body is written and whose answer is read piece by
 * piece, as a proxy needs. Every call blocks. One thread at a time may use it. */
#pragma once

#include "http/client/client.h"

typedef struct Exchange Exchange;

typedef struct {
    const char *socket;
    const char *method;
    const char *target;   /* The path and the query, escaped. */
    char *const *headers; /* Lines such as "Accept: text/plain"; optional. */
    int64_t length;       /* Of the body; -1 if it is not known. */
} ExchangeRequest;

Exchange *exchange_begin(const ExchangeRequest *request);

/* The rest of the body is dropped if the server answers early. */
bool exchange_write(Exchange *exchange, const void *piece, size_t size, GError **error);

/* Ends the body and waits for the answer's head, whatever its status. The result is borrowed. */
const HttpResponse *exchange_await(Exchange *exchange, GError **error);

/* Takes an Exchange, and reads the answer's body as an HttpStreamReader does. */
ssize_t exchange_read(void *data, void *buffer, size_t size);

void exchange_free(Exchange *exchange);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Exchange, exchange_free)
