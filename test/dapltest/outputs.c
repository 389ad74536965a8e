#include "test/dapltest/outputs.h"

#include "test/dapltest/script.h"
#include "tools/lib/outfile.h"
#include "tools/lib/report.h"

/* The value of the option's next use, or NULL. */
static const char *next_value(const char ***words, const char *option)
{
	int first = 0, last;
	const char *value = option_find(*words, 0, option, &first, &last);

	*words += first;
	return value;
}

static bool is_a_plan(const char **words, const char *path)
{
	for (const char *plan; (plan = next_value(&words, "plan"));)
		if (is_same_file(path, plan))
			return true;
	return false;
}

bool output_spares_inputs(const char **words, const char *option, const char *script)
{
	const char **rest = words;

	for (const char *path; (path = next_value(&rest, option));) {
		bool is_script = script && is_same_file(path, script);

		if (is_script || is_a_plan(words, path))
			return fail_usage("--%s %s would overwrite the %s; name another file",
					  option, path, is_script ? "script" : "plan");
	}
	return true;
}
