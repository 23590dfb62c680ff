/* Each worker's main. A daemon's table names them. */
#pragma once

#include "common/registry/host.h"
#include "supervisor/worker.h"

/* For --check-config. Each adds to the list `problems`; the first does all that the second does. */
void config_check(const struct config *config, struct value *problems);
void config_check_tls(const struct config *config, struct value *problems);

bool events_main(struct worker *self, struct error *err);

bool engine_main(struct worker *self, struct error *err);
/* The option `engines`, as {name: {module, settings}}. */
struct value *engine_list(struct arena *arena, const struct config *config, struct error *err);
/* Whether one of those could start, without starting it. */
bool engine_check(struct host *host, const struct value *entry, struct error *err);

bool publisher_main(struct worker *self, struct error *err);
bool router_main(struct worker *self, struct error *err);
bool request_main(struct worker *self, struct error *err);
size_t request_handler_count(const struct config *config);
bool gate_main(struct worker *self, struct error *err);
bool store_main(struct worker *self, struct error *err);
bool event_return_main(struct worker *self, struct error *err);
size_t event_return_count(const struct config *config);
bool master_scheduler_main(struct worker *self, struct error *err);
/* Makes the keys, directories and secrets that the master's workers expect. */
bool master_prepare(const struct config *config, struct error *err);

bool cluster_main(struct worker *self, struct error *err);
/* After master_prepare: checks the options, and says in cachedir/health that the member has started. */
bool cluster_prepare(const struct config *config, struct error *err);

bool link_main(struct worker *self, struct error *err);
bool jobs_main(struct worker *self, struct error *err);
bool minion_scheduler_main(struct worker *self, struct error *err);
/* Forgets the changes to the schedule and beacons that the last minion did not save. */
bool minion_scheduler_prepare(const struct config *config, struct error *err);
/* Checks the option ssl, and marks the start event as due to every master. */
bool minion_prepare(const struct config *config, struct error *err);

bool syndic_main(struct worker *self, struct error *err);

bool api_main(struct worker *self, struct error *err);
/* The option rest_cherrypy: the first fails if it is unsound, and the second logs what is ignored. */
bool api_check(const struct config *config, struct error *err);
bool api_prepare(const struct config *config, struct error *err);
