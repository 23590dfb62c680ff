/* Deciding from the results of its requisites whether a state runs. */
#pragma once

#include "highstate/chunk.h"

/*
 * NULL if it is to run; `changed` then gains the watched states that have changed, as step_run takes them.
 * Otherwise its result. A requisite that has no result yet does not count.
 */
struct value *requisites_hold_back(struct session *session, struct chunk *chunk, struct value *changed);
