/*
 * Waits that nothing will end, and events that nobody takes. Any running thread could still post or
 * read, so these are likely causes only when all of the program's threads are in long waits.
 */
#include <dat2/udat.h>
#include <stdlib.h>
#include <string.h>

#include "tools/datinfo/process/finding.h"

/* Events of these kinds come with nothing posted. */
#define UNASKED_EVENTS (DAT_EVD_SOFTWARE_FLAG | DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG)

/* An EVD, a CNO or an SRQ. */
struct source {
	struct subject subject;
	uint64_t number;
	uint64_t posted;    /* what could complete there */
	bool hears_unasked; /* so a wait may end at any time */
	bool takes_transfers;
	bool takes_callers;
	json_object *bare_endpoint; /* a connected one that receives there, and has no receive */
};

struct sources {
	struct source *all;
	size_t count;
};

struct survey {
	uint64_t watch_ms;
	struct sources evds, cnos, srqs;
	unsigned int long_waits;
	const struct source *waited_on; /* by one of those, preferably not for errors alone */
	bool has_hope;                  /* one of those may end */
	bool is_serving;                /* one of those is for more than the next caller */
	bool is_all_waiting;
};

static int compare(const void *a, const void *b)
{
	const struct source *first = a, *second = b;

	if (first->subject.adapter != second->subject.adapter)
		return first->subject.adapter < second->subject.adapter ? -1 : 1;
	return (first->number > second->number) - (first->number < second->number);
}

static struct sources collect(const char *list, const char *type)
{
	struct sources sources = { 0 };
	size_t room = 1;

	for_each_row(adapter, document, "adapters")
		room += count_in(adapter, list);
	sources.all = allocated(calloc(room, sizeof(*sources.all)));
	for (size_t i = 0; i < count_in(document, "adapters"); i++)
		for_each_row(row, row_in(document, "adapters", i), list)
			sources.all[sources.count++] = (struct source){
				.subject = { i + 1, type, row },
				.number = number_in(row, "number"),
			};
	qsort(sources.all, sources.count, sizeof(*sources.all), compare);
	return sources;
}

static struct source *find(const struct sources *sources, size_t adapter, json_object *row,
			   const char *key)
{
	struct source wanted = { .subject.adapter = adapter, .number = number_in(row, key) };

	return bsearch(&wanted, sources->all, sources->count, sizeof(wanted), compare);
}

/* ---- What could end each wait ---- */

/* An SRQ's receives count once for each endpoint, which errs on the side of hope. */
static void count_posts(struct survey *survey, size_t adapter, json_object *ep)
{
	struct source *requests = find(&survey->evds, adapter, ep, "request_evd");
	struct source *receives = find(&survey->evds, adapter, ep, "receive_evd");
	const struct source *srq = find(&survey->srqs, adapter, ep, "srq");
	uint64_t posted = number_in(srq ? srq->subject.row : ep, "receives");

	if (requests)
		requests->posted += number_in(ep, "requests");
	if (!receives)
		return;
	receives->posted += posted;
	if (!posted && !strcmp(text_in(ep, "state"), "CONNECTED") && !flag_in(ep, "datagram"))
		receives->bare_endpoint = ep;
}

static void classify_evd(struct survey *survey, struct source *evd)
{
	uint64_t flags = number_in(evd->subject.row, "flags");
	struct source *cno = find(&survey->cnos, evd->subject.adapter, evd->subject.row, "cno");

	evd->hears_unasked = flags & UNASKED_EVENTS;
	evd->takes_transfers = flags & (DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG);
	evd->takes_callers = flags & DAT_EVD_CR_FLAG;
	if (!cno)
		return;
	cno->posted += evd->posted;
	cno->hears_unasked |= evd->hears_unasked;
	cno->takes_transfers |= evd->takes_transfers;
	cno->takes_callers |= evd->takes_callers;
	if (evd->bare_endpoint)
		cno->bare_endpoint = evd->bare_endpoint;
}

static uint64_t events_wanted(const struct source *source)
{
	uint64_t threshold = number_in(source->subject.row, "threshold");

	return threshold ? threshold : 1;
}

static bool is_starved(const struct source *source)
{
	return source->takes_transfers && !source->hears_unasked &&
	       source->posted + number_in(source->subject.row, "events") < events_wanted(source);
}

/* A thread that waits for asynchronous errors alone will not be the one to get things moving. */
static void count_waits(struct survey *survey, const struct sources *sources)
{
	for (const struct source *source = sources->all; source < sources->all + sources->count;
	     source++)
		for_each_row(waiter, source->subject.row, "waiters") {
			bool is_for_work = source->takes_transfers || source->hears_unasked;

			if (number_in(waiter, "waited_ms") < survey->watch_ms)
				continue;
			survey->long_waits++;
			survey->has_hope |= is_for_work && !is_starved(source);
			survey->is_serving |=
				is_for_work && (source->takes_transfers || !source->takes_callers);
			if (is_for_work || !survey->waited_on)
				survey->waited_on = source;
		}
}

/* ---- Findings ---- */

static struct words name_of(const struct source *source)
{
	return words("%s %s", strcmp(source->subject.type, "evd") ? "CNO" : "EVD",
		     text_in(source->subject.row, "number"));
}

/* Empty unless the program has looked there, in vain, throughout the watch. */
static struct words wait_words(const struct survey *survey, const struct source *source)
{
	json_object *row = source->subject.row, *waiter = row_in(row, "waiters", 0);

	if (waiter && number_in(waiter, "waited_ms") >= survey->watch_ms)
		return words("Thread %s has waited %s on %s", text_in(waiter, "thread"),
			     time_words(number_in(waiter, "waited_ms")).text, name_of(source).text);
	if (number_in(row, "still_ms") >= survey->watch_ms &&
	    number_in(row, "no_call_ms") < survey->watch_ms)
		return words("The program has polled %s in vain for at least %s",
			     name_of(source).text, time_words(number_in(row, "still_ms")).text);
	return words("%s", "");
}

static struct words bare_words(json_object *ep)
{
	if (has(ep, "srq"))
		return words("SRQ %s of endpoint %s is empty", text_in(ep, "srq"),
			     text_in(ep, "number"));
	return words("endpoint %s has no receive", text_in(ep, "number"));
}

static void check_wait(const struct survey *survey, const struct source *source)
{
	struct words wait = wait_words(survey, source);
	uint64_t events = number_in(source->subject.row, "events");
	bool is_likely = survey->is_all_waiting && !survey->has_hope;

	if (!*wait.text || !is_starved(source))
		return;
	if (events + source->posted)
		finding_add(FINDING_THRESHOLD, is_likely, source->subject,
			    "%s, for %s. It holds %s, and %s could add to that.", wait.text,
			    count_words(events_wanted(source), "event").text,
			    text_in(source->subject.row, "events"),
			    count_words(source->posted, "post").text);
	else if (source->bare_endpoint)
		finding_add(FINDING_NO_RECEIVE_POSTED, is_likely, source->subject,
			    "%s, but %s, so a send from %s cannot arrive.", wait.text,
			    bare_words(source->bare_endpoint).text,
			    peer_words(source->bare_endpoint).text);
	else
		finding_add(FINDING_NOTHING_POSTED, is_likely, source->subject,
			    "%s, but nothing is posted that could complete there.", wait.text);
}

/* Healthy programs leave other events unread. A connection request has a finding of its own. */
static const char *pressing_event(json_object *evd)
{
	if (number_in(evd, "endings"))
		return ", with the end of a connection";
	if (number_in(evd, "failures"))
		return ", with a failed transfer";
	if (number_in(evd, "messages"))
		return ", with a received message";
	return flag_in(evd, "refuses_requests") ? ", so many that new requests are refused" : NULL;
}

static void check_unread(const struct survey *survey, const struct source *evd)
{
	json_object *row = evd->subject.row;
	const char *pressing = pressing_event(row);
	bool is_hopeless = survey->is_all_waiting && !survey->has_hope && evd->takes_transfers;
	/* A server between callers keeps nobody waiting by ignoring how the last one left. */
	bool is_bygone = survey->has_hope && !survey->is_serving && !number_in(row, "messages") &&
			 !flag_in(row, "refuses_requests");

	if (!number_in(row, "events") || number_in(row, "still_ms") < survey->watch_ms ||
	    count_in(row, "waiters") || !(pressing || is_hopeless))
		return;
	finding_add(FINDING_UNREAD_EVENTS, survey->is_all_waiting && !is_bygone, evd->subject,
		    "%s holds %s%s. None has been taken for at least %s.%s", name_of(evd).text,
		    count_words(number_in(row, "events"), "event").text, pressing ? pressing : "",
		    time_words(number_in(row, "still_ms")).text,
		    survey->waited_on
			    ? words(" %s.", wait_words(survey, survey->waited_on).text).text
			    : "");
}

void diagnose_waits(uint64_t watch_ms, unsigned int threads)
{
	struct survey survey = { .watch_ms = watch_ms,
				 .evds = collect("evds", "evd"),
				 .cnos = collect("cnos", "cno"),
				 .srqs = collect("srqs", "srq") };

	for (size_t i = 0; i < count_in(document, "adapters"); i++)
		for_each_row(ep, row_in(document, "adapters", i), "endpoints")
			count_posts(&survey, i + 1, ep);
	for (size_t i = 0; i < survey.evds.count; i++)
		classify_evd(&survey, &survey.evds.all[i]);
	count_waits(&survey, &survey.evds);
	count_waits(&survey, &survey.cnos);
	survey.is_all_waiting = survey.long_waits && survey.long_waits >= threads;
	for (size_t i = 0; i < survey.evds.count; i++) {
		check_wait(&survey, &survey.evds.all[i]);
		check_unread(&survey, &survey.evds.all[i]);
	}
	for (size_t i = 0; i < survey.cnos.count; i++)
		check_wait(&survey, &survey.cnos.all[i]);
	free(survey.evds.all);
	free(survey.cnos.all);
	free(survey.srqs.all);
}
