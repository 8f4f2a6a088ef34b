/* How programs on the server's own machine reach it: the agent, and whoever reads admin.env. */
#pragma once

#include "server/server.h"

/* Plain HTTP on loopback if the server listens there, else HTTPS. */
char *address_url(const Server *server);

/* The certificate that the server presents, and its key. */
char *address_certificate_file(const Server *server);
char *address_key_file(const Server *server);

/* Removes admin.env, whose presence means that the server answers. */
void address_withdraw(const Server *server);

/* Writes admin.env, and tells systemd, if it is listening, that the server is ready. */
bool address_announce(Server *server, GError **error);
