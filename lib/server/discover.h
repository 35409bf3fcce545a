/* Finding a server that nobody named, by its port. */
#ifndef SERVER_DISCOVER_H
#define SERVER_DISCOVER_H

#include "http/endpoint.h"

/*
 * Takes the one server that answers on this machine's usual ports, or on those
 * of QWENDIAG_PORTS. Call after adding the headers: it drops the secret ones.
 */
int server_discover(struct endpoint *e, double wait_seconds, struct error *err);

#endif
