/* The syntax of a plan: strict JSON in which no object has a key twice. */
#ifndef TEST_DAPLTEST_PLAN_JSON_H
#define TEST_DAPLTEST_PLAN_JSON_H

#include <json.h>
#include <stdbool.h>

/* A fault is bad usage, reported as SOURCE:LINE:COLUMN. The caller puts the document either way. */
bool plan_json_parse(const char *source, const char *text, json_object **document);

#endif
