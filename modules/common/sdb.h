/* Reading sdb:// values, with every driver. */
#pragma once

#include "common/config/sdb.h"
#include "common/registry/call.h"

/* Parses an sdb:// URI, with its profile from the configuration or else from pillar. */
bool sdb_address_in_host(const struct host *host, const struct value *uri, struct sdb_address *address);

/* The value that `uri` names, or a copy of `uri` if it is no sdb:// address. */
struct value *sdb_resolve(struct call *call, const struct value *uri);
