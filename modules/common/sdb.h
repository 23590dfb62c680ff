/* Reading sdb:// values, with every driver. */
#pragma once

#include "common/config/sdb.h"
#include "common/registry/call.h"

/* With a profile from the configuration, or else from pillar. */
bool sdb_address_in_host(const struct host *host, const struct value *uri, struct sdb_address *address);

/* What `uri` stands for, or a copy of it if it is no such address. */
struct value *sdb_resolve(struct call *call, const struct value *uri);
