/*
 * Typed IPC messages. A message's fields are listed once, as FIELD(member, "key", TYPE, REQUIRED or
 * OPTIONAL), and the list makes both its struct and the table by which it is packed and checked. link.h is an
 * example.
 *
 * The keys are a wire format, since the other process may be of another release. Unknown keys are ignored.
 */
#pragma once

#include <stddef.h>

#include "transport/ipc/ask.h"
#include "transport/ipc/ipc.h"

/* An optional field that is NULL, false or 0 is not sent. One that is missing or None unpacks as that. */
enum rpc_type {
    RPC_TEXT, /* without a NUL */
    RPC_BOOL,
    RPC_INT,
    RPC_NUMBER,
    RPC_TRISTATE, /* True, False, or NULL if it was not sent */
    RPC_STRING,   /* text or bytes */
    RPC_LIST,
    RPC_MAP,
    RPC_ANY, /* None is a value like any other */
};

#define RPC_TYPE_TEXT const char *
#define RPC_TYPE_BOOL bool
#define RPC_TYPE_INT int64_t
#define RPC_TYPE_NUMBER double
#define RPC_TYPE_TRISTATE const struct value *
#define RPC_TYPE_STRING const struct value *
#define RPC_TYPE_LIST const struct value *
#define RPC_TYPE_MAP const struct value *
#define RPC_TYPE_ANY const struct value *

enum rpc_presence {
    RPC_OPTIONAL,
    RPC_REQUIRED,
};

/* A table of them ends with {0}. */
struct rpc_field {
    const char *key;
    size_t offset;
    enum rpc_type type;
    enum rpc_presence presence;
};

/* For the macros below, whose functions have the right type for `message`. */
NEVER_NULL struct value *rpc_pack(struct arena *arena, const struct rpc_field *fields, const void *message);
bool rpc_unpack(const char *op, const struct rpc_field *fields, const struct value *body, void *message,
                struct error *err);
bool rpc_receive(struct ipc_request *request, const struct rpc_field *fields, void *message);
struct open_call *rpc_send(struct ipc *ipc, const char *op, const struct rpc_field *fields,
                           const void *message, ipc_done *done, void *context);
void rpc_tell(struct ipc *ipc, const char *op, const struct rpc_field *fields, const void *message);

/* clang-format off */
#define RPC_MEMBER(member, key, type, presence) RPC_TYPE_##type member;
#define RPC_ROW(member, key, type, presence) {key, offsetof(rpc_struct, member), RPC_##type, RPC_##presence},

/*
 * For a reply, or a body that several operations share. It defines `struct NAME` and:
 *
 *   NAME_pack(arena, &message)        the map, which shares the message's values and copies its text
 *   NAME_unpack(body, &message, err)  points into `body`. An error names `op` and the field
 *   NAME_receive(request, &message)   the same, but a bad request is logged and refused, and so has ended
 */
#define RPC_BODY(name, op, FIELDS)                                                                           \
    struct name {                                                                                            \
        FIELDS(RPC_MEMBER)                                                                                   \
    };                                                                                                       \
    static inline const struct rpc_field *name##_fields(void)                                                \
    {                                                                                                        \
        typedef struct name rpc_struct;                                                                      \
        static const struct rpc_field fields[] = {FIELDS(RPC_ROW){0}};                                       \
        return fields;                                                                                       \
    }                                                                                                        \
    static inline struct value *name##_pack(struct arena *arena, const struct name *message)                 \
    {                                                                                                        \
        return rpc_pack(arena, name##_fields(), message);                                                    \
    }                                                                                                        \
    static inline bool name##_unpack(const struct value *body, struct name *message, struct error *err)      \
    {                                                                                                        \
        *message = (struct name){0};                                                                         \
        return rpc_unpack(op, name##_fields(), body, message, err);                                          \
    }                                                                                                        \
    static inline bool name##_receive(struct ipc_request *request, struct name *message)                     \
    {                                                                                                        \
        *message = (struct name){0};                                                                         \
        return rpc_receive(request, name##_fields(), message);                                               \
    }

/*
 * For the request of one operation. As RPC_BODY, and also:
 *
 *   NAME_send(ipc, &message, done, context)  as ipc_call
 *   NAME_tell(ipc, &message)                 as ipc_tell
 */
#define RPC_MESSAGE(name, op, FIELDS)                                                                        \
    RPC_BODY(name, op, FIELDS)                                                                               \
    static inline struct open_call *name##_send(struct ipc *ipc, const struct name *message, ipc_done *done, \
                                                void *context)                                               \
    {                                                                                                        \
        return rpc_send(ipc, op, name##_fields(), message, done, context);                                   \
    }                                                                                                        \
    static inline void name##_tell(struct ipc *ipc, const struct name *message)                              \
    {                                                                                                        \
        rpc_tell(ipc, op, name##_fields(), message);                                                         \
    }

/*
 * For a request that blocking code sends too. As RPC_MESSAGE, and also:
 *
 *   NAME_sync(arena, config, &message, timeout, err)  as ipc_ask, to `endpoint` or its proxy in a cluster
 */
#define RPC_SYNC_MESSAGE(name, endpoint, op, FIELDS)                                                         \
    RPC_MESSAGE(name, op, FIELDS)                                                                            \
    static inline struct value *name##_sync(struct arena *arena, const struct config *config,                \
                                            const struct name *message, double timeout, struct error *err)   \
    {                                                                                                        \
        return ipc_ask(arena, config, endpoint_or_proxy(config, endpoint), op, name##_pack(arena, message),  \
                       timeout, err);                                                                        \
    }
/* clang-format on */
