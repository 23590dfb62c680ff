/* The tables of built-ins, by the file that holds them. builtin.c searches them. */
#pragma once

#include "render/jinja/builtin.h"

extern const struct builtin basic_filters[], number_methods[];                  /* basic.c */
extern const struct builtin combining_filters[];                                /* combining.c */
extern const struct builtin data_filters[];                                     /* data.c */
extern const struct builtin dict_methods[];                                     /* dicts.c */
extern const struct builtin dns_filters[];                                      /* dns.c */
extern const struct builtin file_filters[];                                     /* files.c */
extern const struct builtin format_filters[];                                   /* formats.c */
extern const struct builtin global_functions[];                                 /* globals.c */
extern const struct builtin hash_filters[];                                     /* hashes.c */
extern const struct builtin host_filters[], host_functions[];                   /* host.c */
extern const struct builtin layout_filters[];                                   /* layout.c */
extern const struct builtin urlize_filters[];                                   /* urlize.c */
extern const struct builtin list_filters[], list_methods[], sequence_methods[]; /* lists.c */
extern const struct builtin network_filters[];                                  /* network.c */
extern const struct builtin query_filters[];                                    /* queries.c */
extern const struct builtin regex_filters[], regex_tests[];                     /* regexes.c */
extern const struct builtin selecting_filters[];                                /* selecting.c */
extern const struct builtin set_filters[];                                      /* sets.c */
extern const struct builtin sort_filters[];                                     /* sorting.c */
extern const struct builtin splitting_methods[];                                /* splitting.c */
extern const struct builtin kind_tests[];                                       /* tests.c */
extern const struct builtin text_filters[], text_methods[];                     /* texts.c */
extern const struct builtin time_filters[];                                     /* time.c */
extern const struct builtin web_filters[];                                      /* web.c */
extern const struct builtin xml_filters[];                                      /* xml.c */

/* The variant of a method that has left and right forms. */

enum sides {
    SIDE_LEFT = 1,
    SIDE_RIGHT = 2,
    SIDE_BOTH = SIDE_LEFT | SIDE_RIGHT,
};

/* The variant is an enum sides; the parameter is `chars`. */
struct value *splitting_strip(const struct use *use);
/* The variant is an enum text_case. */
struct value *texts_is_in_case(const struct use *use);
/* The parameter is `reverse`. */
struct value *sorting_in_place(const struct use *use);
struct value *dicts_items(const struct use *use);
/* As dict.update: `more` is a dict, or pairs. */
bool dicts_update(struct render *render, struct value *map, struct value *more);
/* Updates `map` from the parameters REST and KEYWORDS. */
bool dicts_update_from(const struct use *use, struct value *map);
NEVER_NULL struct value *lists_reversed(struct arena *arena, const struct value *list);
/* str() of each item, with `separator` between them. */
struct value *lists_join(struct render *render, const struct value *items, struct bytes separator);
/* A render compiles each pattern once. */
struct regex *regexes_compile(struct render *render, struct bytes pattern, unsigned flags);
