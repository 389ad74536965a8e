/* The matrix's results as JUnit XML. */
#include "test/dapltest/matrix_report.h"
#include "test/dapltest/outputs.h"
#include "test/dapltest/settings.h"
#include "tools/lib/options.h"
#include "tools/lib/report.h"

#include <errno.h>
#include <libxml/xmlwriter.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char CLASS[] = "dapltest.matrix";

static FILE *file;
static const char *file_name;
static bool rewritable;
static xmlTextWriterPtr writer;

static void begin(const char *element)
{
	xmlTextWriterStartElement(writer, BAD_CAST element);
}

static void end(void)
{
	xmlTextWriterEndElement(writer);
}

/* XML has no way to write most control characters, U+FFFE or U+FFFF. */
static void put_text(const char *key, const char *text)
{
	char clean[1024];

	snprintf(clean, sizeof(clean), "%s", text);
	text_clean(clean, false);
	for (char *at = clean; (at = strstr(at, "\xef\xbf")); at++)
		if ((unsigned char)at[2] >= 0xbe)
			memset(at, '?', 3);
	xmlTextWriterWriteAttribute(writer, BAD_CAST key, BAD_CAST clean);
}

static void put_count(const char *key, size_t count)
{
	xmlTextWriterWriteFormatAttribute(writer, BAD_CAST key, "%zu", count);
}

static void put_time(double seconds)
{
	xmlTextWriterWriteFormatAttribute(writer, BAD_CAST "time", "%.3f", seconds);
}

/* The child is "failure", "error", "skipped" or, for a pass, NULL. */
static void put_case(const char *name, double seconds, const char *child, const char *message)
{
	begin("testcase");
	put_text("classname", CLASS);
	put_text("name", name);
	put_time(seconds);
	if (child) {
		begin(child);
		put_text("message", message ? message : "not run");
		end();
	}
	end();
}

static void put_property(const char *name, const char *value)
{
	begin("property");
	put_text("name", name);
	put_text("value", value);
	end();
}

static void put_suite(const struct matrix_run *run, const char *error)
{
	static const char *const children[VERDICTS] = { "skipped", NULL, "failure", "skipped" };
	size_t counts[VERDICTS];
	char seed[32];

	matrix_count(run, counts);
	snprintf(seed, sizeof(seed), "%ju", (uintmax_t)settings.seed);
	begin("testsuite");
	put_text("name", run->plan->name[0] ? run->plan->name : CLASS);
	put_count("tests", run->plan->count + (error != NULL));
	put_count("failures", counts[VERDICT_FAILED]);
	put_count("errors", error != NULL);
	put_count("skipped", counts[VERDICT_SKIPPED] + counts[VERDICT_NOT_RUN]);
	put_time(run->seconds);
	begin("properties");
	put_property("adapter", run->adapter);
	put_property("peer", run->peer);
	put_property("seed", seed);
	end();
	for (size_t i = 0; i < run->plan->count; i++) {
		const struct case_result *result = &run->results[i];

		put_case(case_name(&run->plan->cases[i]), result->seconds,
			 children[result->verdict], result_words(result));
	}
	if (error)
		put_case("run", 0, "error", error);
	end();
}

static bool refuse_file(void)
{
	return fail("cannot write the JUnit file %s: %s", file_name, strerror(errno));
}

static bool save(const xmlBuffer *buffer)
{
	size_t size = (size_t)xmlBufferLength(buffer);

	return (!rewritable ||
		(fseek(file, 0, SEEK_SET) == 0 && ftruncate(fileno(file), 0) == 0)) &&
	       fwrite(xmlBufferContent(buffer), 1, size, file) == size && fflush(file) == 0;
}

static bool write_document(const struct matrix_run *run, const char *error)
{
	xmlBuffer *buffer = xmlBufferCreate();

	writer = xmlNewTextWriterMemory(buffer, 0);
	xmlTextWriterSetIndent(writer, 1);
	xmlTextWriterStartDocument(writer, NULL, "UTF-8", NULL);
	begin("testsuites");
	put_suite(run, error);

	bool ok = (xmlTextWriterEndDocument(writer) >= 0 && save(buffer)) || refuse_file();

	xmlFreeTextWriter(writer);
	xmlBufferFree(buffer);
	return ok;
}

static bool holds_the_json(const char *path)
{
	const char *json = common_options.json;

	return json && (strcmp(path, "-") == 0 ? strcmp(json, "-") == 0 : is_same_file(path, json));
}

bool junit_open(const char *path)
{
	static struct plan no_plan;
	const struct matrix_run no_run = { &no_plan, NULL, "", "", 0 };
	struct stat status;

	if (holds_the_json(path))
		return fail_usage("--junit and --json cannot both write to %s", path);
	file_name = path;
	if (strcmp(path, "-") == 0) {
		/* The document gets stdout to itself. */
		file = fdopen(dup(STDOUT_FILENO), "w");
		dup2(STDERR_FILENO, STDOUT_FILENO);
		return file || refuse_file();
	}
	file = fopen(path, "we");
	if (!file)
		return refuse_file();
	rewritable = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
	return !rewritable || write_document(&no_run, "unfinished");
}

bool junit_finish(const struct matrix_run *run)
{
	const struct failure *failure = report_failure();

	return !file || write_document(run, failure ? failure->message : NULL);
}
