/*
 * Command lines, on popt. A tool lists its options in tables; --help, --version, --timeout,
 * --self, --json and --junit are added to them. Options take effect in the order given.
 *
 *	static const struct option_spec table[] = {
 *		{ 'p', "poll", NULL, "poll for completions", .flag = &poll },
 *		{ 'b', "bytes", "N", "bytes to move", .number = &bytes, .min = 1, .max = 4096 },
 *		{ 0, "close", "abrupt|graceful", "how to close", .choice = &how },
 *		{ 0 },
 *	};
 */
#ifndef TOOLS_LIB_OPTIONS_H
#define TOOLS_LIB_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

struct option_spec {
	char letter;          /* 0 for none */
	const char *name;     /* the long option, and its key in the JSON settings */
	const char *argument; /* its name in the help; NULL if there is none */
	const char *help;
	/* At most one of these four receives the value. */
	bool *flag;
	const char **text;
	int *choice; /* the argument's place among the words of "a|b|c", from 0 */
	uint64_t *number;
	uint64_t min, max;
	void (*then)(void); /* if set, runs each time that the option is met */
};

struct common_options {
	double timeout;     /* seconds that any one wait may last without progress */
	bool timeout_given; /* only then does a server limit its wait for a first client */
	bool self;
	const char *json, *junit;
	bool tool_opens_reports; /* so options_parse leaves those two files alone */
};

extern struct common_options common_options;

/*
 * Parses argv[1] onward against a NULL-terminated list of tables. Words that are not options
 * are bad usage if operands is NULL. Otherwise the first of them ends the options, and *operands
 * is the NULL-terminated rest. The synopsis follows the tool's name in the help.
 * --help and --version exit here. It may be called again, say for the words of a script file.
 */
bool options_parse(int argc, const char **argv, const char *synopsis,
		   const struct option_spec *const tables[], const char ***operands);

/* Opens the files that --json and --junit name. options_parse calls it, even after bad usage. */
bool options_open_reports(void);

/* The option with this long name if it was given, and otherwise NULL. */
const struct option_spec *options_given(const char *name);

/* Starts afresh. The text values and operands of earlier calls are freed. */
void options_forget(void);

/* Reads the value of --timeout, for a tool that parses its own options. */
bool options_set_timeout(const char *text);

/* For .then: an option that acts as --help. */
void options_ask_for_help(void);

/* Copies a table's current values to the JSON settings. Call it once they are final. */
void options_record(const struct option_spec *spec);

/* Reads a whole decimal or 0x number from min to max. Anything else is bad usage of "what". */
bool options_number(const char *what, const char *text, uint64_t min, uint64_t max,
		    uint64_t *value);

#endif
