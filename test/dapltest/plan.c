#include "test/dapltest/plan.h"

#include "test/dapltest/plan_json.h"
#include "tools/lib/report.h"
#include "tools/lib/text_file.h"

#include <regex.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	PLAN_VERSION = 1,
	PLACE_SIZE = 96,
	LIST_SIZE = 128,
};

static const char BUILT_IN[] =
	"{ \"version\": 1, \"name\": \"built-in\","
	"  \"transfers\": ["
	"    { \"size\": [1, 5000] },"
	"    { \"operation\": [\"send\", \"write\"], \"completion\": \"wait\", \"size\": 13,"
	"      \"segments\": [2, 3], \"receive_queue\": \"own\" },"
	"    { \"size\": 333, \"segments\": 3, \"endpoints\": 3 },"
	"    { \"operation\": [\"send\", \"write\", \"read\", \"write_immediate\"],"
	"      \"completion\": [\"wait\", \"memory\"], \"size\": 262147, \"segments\": [1, 2],"
	"      \"receive_queue\": \"own\" } ],"
	"  \"connections\": [ { \"private_data\": [0, 1, 48] } ],"
	"  \"datagrams\": ["
	"    { \"size\": [1, 1024] },"
	"    { \"size\": 333, \"segments\": 3, \"endpoints\": 3, \"private_data\": 48 } ] }";

struct reader {
	struct plan *plan;
	const char *source;
	char place[PLACE_SIZE]; /* such as transfers[0].size[2] */
	const regex_t *filter;
	json_object *names; /* of the cases so far, as keys */
	size_t crossings;   /* of the blocks so far */
};

/* The values that one block gives an axis. The default is every word, or the usual number. */
struct choices {
	json_object *given;
	size_t count;
};

PRINTF_LIKE(2) static bool refuse(const struct reader *reader, const char *format, ...)
{
	char message[320];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	return fail_usage("%s: %s: %s", reader->source,
			  reader->place[0] ? reader->place : "top level", message);
}

/* Appends a step to `place`. Returns its old length, for the caller to restore. */
PRINTF_LIKE(2) static size_t enter(struct reader *reader, const char *format, ...)
{
	size_t length = strlen(reader->place);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reader->place + length, sizeof(reader->place) - length, format, arguments);
	va_end(arguments);
	return length;
}

static void list_add(char *list, const char *word)
{
	size_t length = strlen(list);

	snprintf(list + length, LIST_SIZE - length, "%s%s", length ? ", " : "", word);
}

static const char *shown(json_object *value)
{
	return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

static bool read_word(const struct reader *reader, const struct axis_spec *axis, json_object *json,
		      uint32_t *value)
{
	char list[LIST_SIZE] = "";

	for (*value = 0; axis->words[*value]; ++*value) {
		const char *word = axis->words[*value];

		if ((size_t)json_object_get_string_len(json) == strlen(word) &&
		    strcmp(json_object_get_string(json), word) == 0)
			return true;
		list_add(list, word);
	}
	return refuse(reader, "%.60s is not one of: %s", shown(json), list);
}

/* Some writers of JSON spell every number with a fraction. */
static bool is_whole(json_object *json, uint32_t min, uint32_t max)
{
	double number = json_object_get_double(json);

	return (json_object_is_type(json, json_type_int) ||
		json_object_is_type(json, json_type_double)) &&
	       number >= min && number <= max && number == (uint32_t)number;
}

static bool read_value(const struct reader *reader, const struct axis_spec *axis, json_object *json,
		       uint32_t *value)
{
	if (axis->words[0])
		return read_word(reader, axis, json, value);
	if (!is_whole(json, axis->min, axis->max))
		return refuse(reader, "%.60s is not a whole number from %u to %u", shown(json),
			      axis->min, axis->max);
	*value = (uint32_t)json_object_get_double(json);
	return true;
}

/* A lone value stands for a list of one. */
static size_t item_count(json_object *json)
{
	return json_object_is_type(json, json_type_array) ? json_object_array_length(json) : 1;
}

static json_object *item(json_object *json, size_t index)
{
	return json_object_is_type(json, json_type_array) ? json_object_array_get_idx(json, index)
							  : json;
}

static size_t enter_item(struct reader *reader, json_object *json, size_t index)
{
	return json_object_is_type(json, json_type_array) ? enter(reader, "[%zu]", index)
							  : strlen(reader->place);
}

static bool read_choices(struct reader *reader, const struct axis_spec *axis, json_object *json,
			 struct choices *choices)
{
	size_t block = enter(reader, ".%s", axis->key);
	uint32_t value;

	*choices = (struct choices){ json, item_count(json) };
	if (choices->count == 0)
		return refuse(reader, "the list is empty, which would leave no case");
	for (size_t i = 0; i < choices->count; i++) {
		size_t list = enter_item(reader, json, i);

		if (!read_value(reader, axis, item(json, i), &value))
			return false;
		reader->place[list] = '\0';
	}
	reader->place[block] = '\0';
	return true;
}

static bool read_key(struct reader *reader, enum family family, const char *key, json_object *json,
		     struct choices *choices)
{
	char list[LIST_SIZE] = "";

	for (int axis = 0; axis < AXES; axis++) {
		if (!axes[axis].belongs_to[family])
			continue;
		if (strcmp(key, axes[axis].key) == 0)
			return read_choices(reader, &axes[axis], json, &choices[axis]);
		list_add(list, axes[axis].key);
	}
	return strcmp(key, "comment") == 0 ||
	       refuse(reader, "unknown key \"%.60s\"; the keys are: %s, comment", key, list);
}

static bool add_case(struct reader *reader, struct matrix_case *chosen)
{
	case_normalise(chosen);

	const char *problem = case_problem(chosen), *name = case_name(chosen);

	if (problem)
		return refuse(reader, "%s: %s", name, problem);
	if (json_object_object_get_ex(reader->names, name, NULL) ||
	    (reader->filter && regexec(reader->filter, name, 0, NULL, 0) != 0))
		return true;
	json_object_object_add(reader->names, name, NULL);
	reader->plan->cases[reader->plan->count++] = *chosen;
	return true;
}

/* The number is read as digits, one for each axis, with the last axis changing fastest. */
static bool add_crossing(struct reader *reader, enum family family, const struct choices *choices,
			 size_t number)
{
	struct matrix_case chosen = { .family = family };

	for (int axis = AXES - 1; axis >= 0; axis--) {
		if (!axes[axis].belongs_to[family])
			continue;

		size_t index = number % choices[axis].count;

		number /= choices[axis].count;
		if (choices[axis].given)
			read_value(reader, &axes[axis], item(choices[axis].given, index),
				   &chosen.values[axis]);
		else
			chosen.values[axis] =
				axes[axis].words[0] ? (uint32_t)index : axes[axis].usual[family];
	}
	return add_case(reader, &chosen);
}

static bool read_block(struct reader *reader, enum family family, json_object *block)
{
	struct choices choices[AXES];
	size_t crossings = 1;

	if (!json_object_is_type(block, json_type_object))
		return refuse(reader, "a block is an object, not %.60s", shown(block));
	for (int axis = 0; axis < AXES; axis++) {
		bool every_word = axes[axis].belongs_to[family] && axes[axis].words[0];

		choices[axis] = (struct choices){ NULL, every_word ? axes[axis].max + 1 : 1 };
	}
	json_object_object_foreach(block, key, json)
	{
		if (!read_key(reader, family, key, json, choices))
			return false;
	}
	for (int axis = 0; axis < AXES && crossings <= MAX_CASES; axis++)
		crossings *= choices[axis].count;
	reader->crossings += crossings;
	if (reader->crossings > MAX_CASES)
		return refuse(reader, "this takes the plan past the limit of %d cases", MAX_CASES);
	for (size_t number = 0; number < crossings; number++)
		if (!add_crossing(reader, family, choices, number))
			return false;
	return true;
}

static bool read_blocks(struct reader *reader, enum family family, json_object *blocks)
{
	for (size_t i = 0; i < item_count(blocks); i++) {
		size_t list = enter_item(reader, blocks, i);

		if (!read_block(reader, family, item(blocks, i)))
			return false;
		reader->place[list] = '\0';
	}
	return true;
}

/* The blocks are read later, so that the order of the keys does not matter. */
static bool read_member(struct reader *reader, const char *key, json_object *json)
{
	for (enum family family = 0; family < FAMILIES; family++)
		if (strcmp(key, family_keys[family]) == 0)
			return true;
	if (strcmp(key, "name") != 0)
		return strcmp(key, "version") == 0 || strcmp(key, "comment") == 0 ||
		       refuse(reader,
			      "unknown key \"%.60s\"; the keys are: version, name, transfers, "
			      "connections, datagrams, comment",
			      key);
	enter(reader, "name");
	if (!json_object_is_type(json, json_type_string) ||
	    (size_t)json_object_get_string_len(json) >= sizeof(reader->plan->name))
		return refuse(reader, "a name is a string of at most 255 bytes, not %.60s",
			      shown(json));
	snprintf(reader->plan->name, sizeof(reader->plan->name), "%s",
		 json_object_get_string(json));
	return true;
}

static bool read_document(struct reader *reader, json_object *document)
{
	json_object *version;

	if (!json_object_object_get_ex(document, "version", &version))
		return refuse(reader, "a plan is an object that has \"version\": %d", PLAN_VERSION);
	if (!is_whole(version, PLAN_VERSION, PLAN_VERSION)) {
		enter(reader, "version");
		return refuse(reader, "this dapltest reads version %d, not %.60s", PLAN_VERSION,
			      shown(version));
	}
	json_object_object_foreach(document, key, json)
	{
		if (!read_member(reader, key, json))
			return false;
		reader->place[0] = '\0';
	}
	for (enum family family = 0; family < FAMILIES; family++) {
		json_object *blocks;

		enter(reader, "%s", family_keys[family]);
		if (json_object_object_get_ex(document, family_keys[family], &blocks) &&
		    !read_blocks(reader, family, blocks))
			return false;
		reader->place[0] = '\0';
	}
	return reader->crossings > 0 ||
	       refuse(reader, "there are no transfers, connections or datagrams");
}

static bool read_text(struct reader *reader, const char *text)
{
	json_object *document = NULL;

	reader->names = json_object_new_object();

	bool ok =
		plan_json_parse(reader->source, text, &document) && read_document(reader, document);

	json_object_put(document);
	json_object_put(reader->names);
	return ok;
}

bool plan_read(struct plan *plan, const char *path, const char *filter)
{
	regex_t pattern;
	struct reader reader = { .plan = plan,
				 .source = path ? path : "the built-in plan",
				 .filter = filter ? &pattern : NULL };
	int error = filter ? regcomp(&pattern, filter, REG_EXTENDED | REG_NOSUB) : 0;
	char words[LIST_SIZE];

	if (error) {
		regerror(error, &pattern, words, sizeof(words));
		return fail_usage("--filter \"%s\": %s", filter, words);
	}
	snprintf(plan->name, sizeof(plan->name), "%s", reader.source);

	char *text = path ? text_file_read(path) : NULL;
	bool ok = (text || !path) && read_text(&reader, text ? text : BUILT_IN);

	free(text);
	if (filter)
		regfree(&pattern);
	if (!ok)
		plan->count = 0;
	return ok && (plan->count > 0 ||
		      fail_usage("--filter \"%s\" matches no case; --list names them", filter));
}
