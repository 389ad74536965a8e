/*
 * The document that --json writes; docs/results.md is its schema. Tools record as they go,
 * whether or not --json was given, from any thread. Text may hold any bytes.
 * Unless the tool writes the JUnit file itself, that is made from the same verdict and cases.
 */
#ifndef TOOLS_LIB_RESULTS_H
#define TOOLS_LIB_RESULTS_H

#include <stdbool.h>
#include <stdint.h>

/* Sets the top-level "role", "adapter" or "peer". The library sets the last two itself. */
void results_identify(const char *key, const char *text);
/* NULL until it is set. */
const char *results_role(void);

/* Members of "settings". options_record() fills them in from an option table. */
void results_setting_flag(const char *key, bool value);
void results_setting_number(const char *key, uint64_t value);
void results_setting_seconds(const char *key, double seconds);
void results_setting_text(const char *key, const char *text);

/* One number of a figure. Its name ends in its unit: "total_us", "mb_per_s", "bytes". */
struct quantity {
	const char *name;
	double value;
};

/* Appends to "figures": RESULTS_FIGURE("rdma_write", { "bytes", 4096 }, { "total_us", t }); */
#define RESULTS_FIGURE(name, ...) \
	results_figure(name, (const struct quantity[]){ __VA_ARGS__, { 0, 0 } })
void results_figure(const char *name, const struct quantity *quantities);

/* Appends to "cases". The message may be NULL. */
void results_case(const char *name, const char *verdict, const char *message, double seconds);

/* Adds a member to "attributes": what an adapter says of itself. */
void results_attribute(const char *key, const char *text);

/* Adds or replaces a top-level member, and takes the value over. NULL is null. */
struct json_object;
void results_put(const char *key, struct json_object *value);
/* For building such a member. Text that is NULL or empty gives null, and so does NAN. */
struct json_object *results_text(const char *text);
struct json_object *results_number(double value);

/* options_open_reports calls it. */
bool results_open(const char *path);

/* For the rest of this library. */
void results_begin(void);
bool results_write(void);

#endif
