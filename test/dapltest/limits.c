/*
 * The limits test: makes objects of one kind until the library refuses or -m is reached, and frees
 * them. A refusal is a result. Making none, or failing to free one, is a failure.
 */
#include "test/dapltest/area.h"
#include "test/dapltest/dapltest.h"
#include "test/dapltest/link.h"
#include "test/dapltest/settings.h"
#include "tools/lib/held.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	QUEUE_LENGTH = 8,
	SMALL_REGION = 4096,
	LARGEST_REGION = 1 << 30,
	QUALIFIER_TRIES = 1000,
};

static const char RULE[] = "**********************************************************************";

/* One open of the adapter, with what the objects under test depend on. */
struct context {
	struct adapter adapter;
	struct objects objects;
	struct link link;
	DAT_EVD_HANDLE requests;
	struct buffer memory;
};

static DAT_CONN_QUAL next_qualifier;

/* Each of these makes one object, and adds it to the context's. */

static DAT_RETURN keep(struct context *context, DAT_RETURN code, const DAT_HANDLE *handle,
		       DAT_RETURN (*release)(DAT_HANDLE), const char *label)
{
	if (code == DAT_SUCCESS && !objects_adopt(&context->objects, *handle, release, label))
		return DAT_CLASS_ERROR | DAT_INSUFFICIENT_RESOURCES;
	return code;
}

static DAT_RETURN close_ia(DAT_HANDLE ia)
{
	return dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG);
}

static DAT_RETURN add_ia(struct context *context)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;

	return keep(context, adapter_open_ia(context->adapter.name, QUEUE_LENGTH, &async_evd, &ia),
		    &ia, close_ia, "close");
}

static DAT_RETURN add_pz(struct context *context)
{
	DAT_PZ_HANDLE pz;

	return keep(context, dat_pz_create(context->adapter.ia, &pz), &pz, dat_pz_free, "PZ free");
}

static DAT_RETURN add_cno(struct context *context)
{
	const DAT_OS_WAIT_PROXY_AGENT no_agent = { 0 };
	DAT_CNO_HANDLE cno;

	return keep(context, dat_cno_create(context->adapter.ia, no_agent, &cno), &cno,
		    dat_cno_free, "CNO free");
}

static DAT_RETURN add_evd(struct context *context)
{
	DAT_EVD_HANDLE evd;

	return keep(context,
		    dat_evd_create(context->adapter.ia, QUEUE_LENGTH, NULL, DAT_EVD_DTO_FLAG, &evd),
		    &evd, dat_evd_free, "EVD free");
}

static DAT_RETURN add_ep_as(struct context *context, DAT_EP_HANDLE *ep)
{
	const struct evds *evds = &context->link.evds;

	return keep(context,
		    dat_ep_create(context->adapter.ia, context->adapter.pz, evds->receive,
				  evds->request, evds->connection, NULL, ep),
		    ep, dat_ep_free, "EP free");
}

static DAT_RETURN add_ep(struct context *context)
{
	DAT_EP_HANDLE ep;

	return add_ep_as(context, &ep);
}

/* Skips qualifiers that are in use, since those say nothing about the adapter's limit. */
static DAT_RETURN add_listener(struct context *context, DAT_EP_HANDLE reserved)
{
	DAT_IA_HANDLE ia = context->adapter.ia;
	DAT_HANDLE point;
	DAT_RETURN code;
	int tries = QUALIFIER_TRIES;

	do
		code = reserved ? dat_rsp_create(ia, next_qualifier++, reserved, context->requests,
						 &point)
				: dat_psp_create(ia, next_qualifier++, context->requests,
						 DAT_PSP_CONSUMER_FLAG, &point);
	while (DAT_GET_TYPE(code) == DAT_CONN_QUAL_IN_USE && --tries > 0);
	return reserved ? keep(context, code, &point, dat_rsp_free, "RSP free")
			: keep(context, code, &point, dat_psp_free, "PSP free");
}

static DAT_RETURN add_rsp(struct context *context)
{
	DAT_EP_HANDLE ep;
	DAT_RETURN code = add_ep_as(context, &ep);

	return code == DAT_SUCCESS ? add_listener(context, ep) : code;
}

static DAT_RETURN add_psp(struct context *context)
{
	return add_listener(context, NULL);
}

static DAT_RETURN register_region(const struct context *context, void *memory, size_t size,
				  DAT_LMR_HANDLE *lmr)
{
	DAT_LMR_CONTEXT lmr_context;
	DAT_RMR_CONTEXT rmr_context;
	DAT_VLEN registered_size;
	DAT_VADDR registered_address;

	return dat_lmr_create(context->adapter.ia, DAT_MEM_TYPE_VIRTUAL,
			      (DAT_REGION_DESCRIPTION){ .for_va = memory }, size,
			      context->adapter.pz, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, lmr,
			      &lmr_context, &rmr_context, &registered_size, &registered_address);
}

static DAT_RETURN add_lmr(struct context *context)
{
	DAT_LMR_HANDLE lmr;

	return keep(context,
		    register_region(context, context->memory.bytes, context->memory.size, &lmr),
		    &lmr, dat_lmr_free, "LMR free");
}

static DAT_RETURN add_receive(struct context *context)
{
	DAT_LMR_TRIPLET segment = buffer_segment(&context->memory, 0, context->memory.size);

	return dat_ep_post_recv(context->link.ep, 1, &segment, cookie_of(0),
				DAT_COMPLETION_DEFAULT_FLAG);
}

struct limit {
	const char *name, *subject, *result;
	DAT_RETURN (*add)(struct context *context); /* NULL for the size of an LMR */
};

static const struct limit limits[] = {
	{ "limit_ia", "how often the adapter can be opened", "IAs opened", add_ia },
	{ "limit_pz", "how many PZs can be made", "PZs created", add_pz },
	{ "limit_cno", "how many CNOs can be made", "CNOs created", add_cno },
	{ "limit_evd", "how many EVDs can be made", "EVDs created", add_evd },
	{ "limit_ep", "how many EPs can be made", "EPs created", add_ep },
	{ "limit_rsp", "how many RSPs can listen", "RSPs created", add_rsp },
	{ "limit_psp", "how many PSPs can listen", "PSPs created", add_psp },
	{ "limit_lmr", "how many LMRs can be registered", "LMRs created", add_lmr },
	{ "limit_rpost", "how many receives an EP with default attributes holds",
	  "recv buffers posted per EP", add_receive },
	{ "limit_size_lmr", "how large an LMR can be", NULL, NULL },
	{ 0 },
};

/* What the library says of the refusal that ends a search is part of the result, not an error. */
static bool say_as_result(const char *line, void *unused)
{
	(void)unused;
	if (held_is_ours(line))
		say("LimitTest: %s", line);
	return !held_is_ours(line);
}

static bool count_objects(const struct limit *limit, struct context *contexts)
{
	const uint64_t width = MAX(settings.width, 1);
	/* -m bounds the receives of each endpoint, and the other objects in all. */
	const uint64_t share = limit->add == add_receive ? width : 1;
	DAT_RETURN code = DAT_SUCCESS;
	uint64_t made = 0;

	next_qualifier = settings.qualifier;
	for (; made < settings.maximum * share && report_may_go_on(); made++) {
		held_begin(HELD_STDERR);
		code = limit->add(&contexts[made % width]);
		held_end(code != DAT_SUCCESS && made > 0 ? say_as_result : NULL, NULL);
		if (code != DAT_SUCCESS)
			break;
		report_progress(made, settings.maximum * share);
	}
	if (code != DAT_SUCCESS)
		say("LimitTest: number %ju is refused: %s", (uintmax_t)made + 1,
		    shortage_words(code, 0));

	uint64_t count = made / share;

	say("LimitTest: %s: %ju", limit->result, (uintmax_t)count);
	if (limit->add == add_receive)
		say("\t\t (total posted: %ju)", (uintmax_t)made);
	RESULTS_FIGURE(limit->name, { "count", (double)count }, { "refused", code != DAT_SUCCESS });
	return report_may_go_on() &&
	       (made > 0 || fail("not even one can be made: %s", return_words(code)));
}

static bool try_size(const struct context *context, size_t size, DAT_RETURN *code)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	DAT_LMR_HANDLE lmr;

	*code = DAT_CLASS_ERROR | DAT_INSUFFICIENT_RESOURCES | DAT_RESOURCE_MEMORY;
	if (memory == MAP_FAILED)
		return true;
	held_begin(HELD_STDERR);
	*code = register_region(context, memory, size, &lmr);
	held_end(*code != DAT_SUCCESS && size > SMALL_REGION ? say_as_result : NULL, NULL);
	if (*code == DAT_SUCCESS && !CALL(dat_lmr_free, lmr))
		return false;
	munmap(memory, size);
	return true;
}

/* Registering pins memory, so the search stops well short of what the host has. */
static bool find_largest_region(const struct limit *limit, const struct context *context)
{
	const uint64_t host = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
	DAT_RETURN code = DAT_SUCCESS;
	size_t largest = 0;

	for (size_t size = SMALL_REGION; size <= MIN(LARGEST_REGION, host / 4); size *= 2) {
		if (!report_may_go_on() || !try_size(context, size, &code))
			return false;
		if (code != DAT_SUCCESS)
			break;
		largest = size;
	}
	if (!largest)
		return fail("not even %d bytes can be registered: %s", SMALL_REGION,
			    return_words(code));
	if (code != DAT_SUCCESS)
		say("LimitTest: %#zx bytes are refused: %s", 2 * largest, return_words(code));
	say("LimitTest: LMR of %#zx bytes OK - stopping now.", largest);
	RESULTS_FIGURE(limit->name, { "bytes", (double)largest },
		       { "refused", code != DAT_SUCCESS });
	return true;
}

static bool furnish(struct context *context)
{
	enum {
		DEFAULT_DEPTH = 1024 /* more than an endpoint has by default */
	};
	struct objects *objects = &context->objects;

	objects->adapter = &context->adapter;
	return make_buffer(objects, SMALL_REGION, DAT_MEM_PRIV_ALL_FLAG, &context->memory) &&
	       make_evd(objects, QUEUE_LENGTH, DAT_EVD_CR_FLAG, NULL, &context->requests) &&
	       make_evds(objects, DEFAULT_DEPTH, DEFAULT_DEPTH, 1, NULL, &context->link.evds) &&
	       make_ep(objects, &context->link.evds, NULL, NULL, &context->link.ep);
}

static void run_limit(const struct limit *limit, struct context *contexts)
{
	bool ok = true;

	report_step("%s", limit->name);
	say("%s\nLimitation Test                      %s", RULE, limit->name);
	say("Description:  %s", limit->subject);
	for (size_t i = 0; ok && i < settings.width; i++)
		ok = furnish(&contexts[i]);
	held_share(); /* there may be no file to spare later */
	if (ok && limit->add)
		count_objects(limit, contexts);
	else if (ok)
		find_largest_region(limit, contexts);
	held_unshare();
	for (size_t i = 0; i < settings.width; i++)
		objects_free(&contexts[i].objects);
	say("%s", RULE);
}

static bool check_names(void)
{
	for (int i = 0; i < settings.chosen_count; i++) {
		const struct limit *limit = limits;

		while (limit->name && strcmp(limit->name, settings.chosen[i]) != 0)
			limit++;
		if (!limit->name)
			return fail_usage("no limit is called \"%s\"; see dapltest -T L --help",
					  settings.chosen[i]);
	}
	return true;
}

void limits_run(void)
{
	struct objects memory = { 0 };
	struct context *contexts = make_memory(&memory, settings.width, sizeof(*contexts));

	if (!contexts)
		return;

	bool ok = check_names() && adapter_open(&contexts->adapter, settings.adapter);

	for (size_t i = 1; ok && i < settings.width; i++)
		ok = adapter_open(&contexts[i].adapter, contexts->adapter.name);
	if (ok)
		report_started();
	for (const struct limit *limit = limits; ok && limit->name && !report_interrupted();
	     limit++)
		if (settings_choose(limit->name))
			run_limit(limit, contexts);
	report_may_go_on();
	for (size_t i = 0; i < settings.width; i++)
		adapter_close(&contexts[i].adapter, DAT_CLOSE_ABRUPT_FLAG);
	objects_free(&memory);
}
