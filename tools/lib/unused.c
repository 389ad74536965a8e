#include "tools/lib/unused.h"

#include "tools/lib/options.h"
#include "tools/lib/report.h"

#include <stdio.h>
#include <string.h>

enum {
	NAME_SIZE = 64
};

/* Steps to the next option that was given, and spells it for the user. */
static bool next_given(const char **names, char spelling[NAME_SIZE])
{
	while (**names) {
		size_t length = strcspn(*names, " ");

		snprintf(spelling, NAME_SIZE, "%.*s", (int)length, *names);
		*names += length + strspn(*names + length, " ");

		const struct option_spec *spec = options_given(spelling);

		if (!spec)
			continue;
		if (spec->letter)
			snprintf(spelling, NAME_SIZE, "-%c (--%s)", spec->letter, spec->name);
		else
			snprintf(spelling, NAME_SIZE, "--%s", spec->name);
		return true;
	}
	return false;
}

bool unused_refuse(const char *names, const char *why)
{
	char spelling[NAME_SIZE];

	return !next_given(&names, spelling) || fail_usage("%s has no effect %s", spelling, why);
}

void unused_note(const char *names, const char *why)
{
	for (char spelling[NAME_SIZE]; next_given(&names, spelling);)
		say("Note: %s has no effect %s", spelling, why);
}

void unused_remark(const char *names, const char *why)
{
	for (char spelling[NAME_SIZE]; next_given(&names, spelling);)
		remark("%s has no effect %s", spelling, why);
}
