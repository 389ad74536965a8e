/* One step of the coordinator's: orders for some hosts, and their replies. */
#ifndef TOOLS_DATCLUSTER_SURVEY_ORDERS_H
#define TOOLS_DATCLUSTER_SURVEY_ORDERS_H

#include "tools/datcluster/survey/survey.h"

/* Filled in with the run's settings. */
struct order orders_draft(const struct survey *survey, uint32_t host, enum task task);
void orders_give(struct survey *survey, uint32_t host, const struct order *order);

/* Waits for the replies. False on Ctrl-C. */
bool orders_exchange(struct survey *survey);

/* A host that gave none has an `unreachable` failure in its place. */
struct reply orders_reply(const struct survey *survey, uint32_t host);

#endif
