/* Reading sdb:// values, with every driver. */
#pragma once

#include "common/config/sdb.h"
#include "common/registry/call.h"

/* With a profile from the configuration, or else from pillar. */
bool lookup_address(const struct host *host, const struct value *uri, struct sdb_address *address);

/* What `uri` stands for, or a copy of it if it is no such address. */
struct value *lookup_sdb(struct call *call, const struct value *uri);
