/* What the ini functions and states share. */
#pragma once

#include "system/ini.h"
#include "system/tool.h"

#define INI_OPTIONS OPTIONAL("separator", PARAM_CSTRING, "'='"), OPTIONAL("encoding", PARAM_CSTRING, "None")

/* For a function that has INI_OPTIONS. */
struct ini *ini_open(struct call *call, const char *path);
