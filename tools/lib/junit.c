#include "tools/lib/junit.h"

#include "tools/lib/outfile.h"
#include "tools/lib/report.h"
#include "tools/lib/xml.h"

#include <stdlib.h>
#include <string.h>

enum element {
	SUITE,
	PROPERTY,
	CASE
};

/* A suite's counts come before its cases, so all are kept until the end. A tree would be larger. */
struct entry {
	struct entry *next;
	enum element element;
	enum junit_outcome outcome;
	double seconds;
	char *text; /* a property's value or a case's message, stored after the name */
	char name[];
};

static struct outfile file = { .option = "junit", .what = "the JUnit file" };
static const char *class_of_cases;
static struct entry *entries, **tail = &entries;
static struct entry *written; /* what the file holds */
static bool was_tried, is_due, is_incomplete;
static xmlTextWriterPtr writer;

static void record(const struct entry *head, const char *name, const char *text)
{
	size_t name_size = name ? strlen(name) + 1 : 1, text_size = text ? strlen(text) + 1 : 1;
	struct entry *entry = malloc(sizeof(*entry) + name_size + text_size);

	if (!entry) {
		is_incomplete = true;
		return;
	}
	*entry = *head;
	memcpy(entry->name, name ? name : "", name_size);
	entry->text = memcpy(entry->name + name_size, text ? text : "", text_size);
	text_clean_for_xml(entry->name);
	text_clean_for_xml(entry->text);
	*tail = entry;
	tail = &entry->next;
}

static void forget(void)
{
	for (struct entry *next; written; written = next) {
		next = written->next;
		free(written);
	}
	written = entries;
	entries = NULL;
	tail = &entries;
	is_incomplete = false;
}

void junit_suite(const char *name, double seconds)
{
	record(&(struct entry){ .element = SUITE, .seconds = seconds }, name, NULL);
}

void junit_property(const char *name, const char *value)
{
	if (!entries)
		junit_suite(class_of_cases, 0);
	record(&(struct entry){ .element = PROPERTY }, name, value);
}

void junit_case(const char *name, double seconds, enum junit_outcome outcome, const char *message)
{
	if (!entries)
		junit_suite(class_of_cases, 0);
	record(&(struct entry){ .element = CASE, .outcome = outcome, .seconds = seconds }, name,
	       message);
}

static void begin(const char *element)
{
	xmlTextWriterStartElement(writer, BAD_CAST element);
}

static void end(void)
{
	xmlTextWriterEndElement(writer);
}

static void put_text(const char *key, const char *text)
{
	xmlTextWriterWriteAttribute(writer, BAD_CAST key, BAD_CAST text);
}

static void put_count(const char *key, size_t count)
{
	xmlTextWriterWriteFormatAttribute(writer, BAD_CAST key, "%zu", count);
}

static void put_time(double seconds)
{
	xmlTextWriterWriteFormatAttribute(writer, BAD_CAST "time", "%.3f",
					  seconds > 0 ? seconds : 0);
}

static void put_case(const struct entry *entry)
{
	static const char *const children[JUNIT_OUTCOMES] = { NULL, "failure", "skipped", "error" };

	begin("testcase");
	put_text("classname", class_of_cases);
	put_text("name", entry->name);
	put_time(entry->seconds);
	if (entry->outcome != JUNIT_PASSED) {
		begin(children[entry->outcome]);
		put_text("message", entry->text);
		/* Some readers show only the attribute, and others only the text. */
		if (entry->outcome != JUNIT_SKIPPED)
			xmlTextWriterWriteString(writer, BAD_CAST entry->text);
		end();
	}
	end();
}

/* The next entry of that element in the same suite, or NULL. */
static const struct entry *next_of(const struct entry *entry, enum element element)
{
	for (entry = entry->next; entry && entry->element != SUITE; entry = entry->next)
		if (entry->element == element)
			return entry;
	return NULL;
}

static void put_counts(const struct entry *suite)
{
	size_t total = 0, counts[JUNIT_OUTCOMES] = { 0 };

	for (const struct entry *entry = suite; (entry = next_of(entry, CASE)); total++)
		counts[entry->outcome]++;
	put_count("tests", total);
	put_count("failures", counts[JUNIT_FAILED]);
	put_count("errors", counts[JUNIT_ERROR]);
	put_count("skipped", counts[JUNIT_SKIPPED]);
}

static void put_properties(const struct entry *suite)
{
	begin("properties");
	for (const struct entry *entry = suite; (entry = next_of(entry, PROPERTY));) {
		begin("property");
		put_text("name", entry->name);
		put_text("value", entry->text);
		end();
	}
	end();
}

static void put_suite(const struct entry *suite)
{
	begin("testsuite");
	put_text("name", suite->name);
	put_counts(suite);
	put_time(suite->seconds);
	if (next_of(suite, PROPERTY))
		put_properties(suite);
	for (const struct entry *entry = suite; (entry = next_of(entry, CASE));)
		put_case(entry);
	end();
}

static void print_document(FILE *stream, const void *first)
{
	writer = xml_begin(stream);
	begin("testsuites");
	for (const struct entry *entry = first; entry; entry = entry->next)
		if (entry->element == SUITE)
			put_suite(entry);
	is_incomplete |= !xml_end(writer);
}

bool junit_write(const char *error)
{
	bool ok = true;

	is_due = false;
	if (error)
		junit_case("run", 0, JUNIT_ERROR, error);
	if (file.stream && !is_incomplete)
		ok = outfile_write(&file, print_document, entries);
	if (file.stream && is_incomplete)
		ok = fail("cannot write %s %s: out of memory", file.what, file.path);
	forget();
	return ok;
}

bool junit_open(const char *path, const char *class_name)
{
	class_of_cases = class_name;

	bool is_open = was_tried ? file.stream != NULL : outfile_open(&file, path);

	was_tried = true;
	is_due = is_open && (!file.is_rewritable || junit_write("unfinished"));
	forget();
	return is_due;
}

void junit_retract_pass(const char *error)
{
	if (!file.is_rewritable || entries || ferror(file.stream))
		return;
	for (const struct entry *entry = written; entry; entry = entry->next)
		if (entry->outcome == JUNIT_FAILED || entry->outcome == JUNIT_ERROR)
			return;
	entries = written;
	written = NULL;
	while (*tail)
		tail = &(*tail)->next;
	junit_write(error);
}

bool junit_is_due(void)
{
	return is_due;
}
