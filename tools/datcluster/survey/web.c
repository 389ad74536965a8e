#include "tools/datcluster/survey/web.h"

#include "tools/datcluster/survey/memory.h"

#include <stdlib.h>
#include <sys/param.h>

static struct web web_with_room(size_t count)
{
	return (struct web){ (struct pair **)allocated(calloc(count + 1, sizeof(void *))), 0 };
}

struct web web_of(const struct cluster *cluster, enum kind symptom)
{
	struct web web = web_with_room(cluster->pair_count);

	for (size_t i = 0; i < cluster->pair_count; i++)
		if (cluster->pairs[i].symptom == symptom && !cluster->pairs[i].finding)
			web.pairs[web.count++] = &cluster->pairs[i];
	return web;
}

uint32_t *web_degrees(const struct cluster *cluster, const struct web *web)
{
	uint32_t *degrees = allocated(calloc(cluster->host_count, sizeof(*degrees)));

	for (size_t i = 0; i < 2 * web->count; i++)
		degrees[web->pairs[i / 2]->hosts[i % 2]]++;
	return degrees;
}

/* A host that failed far fewer pairs than its peer may have done so by chance, above all a few. */
static bool is_firm(const struct pair *pair, const uint32_t *degrees)
{
	const uint32_t fewer = MIN(degrees[pair->hosts[0]], degrees[pair->hosts[1]]);
	const uint32_t more = MAX(degrees[pair->hosts[0]], degrees[pair->hosts[1]]);

	return fewer > 1 && more < (fewer <= 3 ? 2 : 5) * fewer;
}

void web_prune(const struct cluster *cluster, struct web *web)
{
	for (size_t before = SIZE_MAX; web->count < before;) {
		uint32_t *degrees = web_degrees(cluster, web);

		before = web->count;
		web->count = 0;
		for (size_t i = 0; i < before; i++)
			if (is_firm(web->pairs[i], degrees))
				web->pairs[web->count++] = web->pairs[i];
		free(degrees);
	}
}

/* Marks the peers of the marked hosts. False if there were no more. */
static bool spread(const struct web *web, bool *is_in)
{
	bool has_spread = false;

	for (size_t i = 0; i < web->count; i++) {
		const uint32_t *hosts = web->pairs[i]->hosts;

		if (is_in[hosts[0]] != is_in[hosts[1]])
			has_spread = is_in[hosts[0]] = is_in[hosts[1]] = true;
	}
	return has_spread;
}

struct web web_take_tangle(const struct cluster *cluster, struct web *web)
{
	bool *is_in = allocated(calloc(cluster->host_count, sizeof(*is_in)));
	const size_t count = web->count;
	struct web tangle = web_with_room(count);

	is_in[web->pairs[0]->hosts[0]] = true;
	while (spread(web, is_in))
		continue;
	web->count = 0;
	for (size_t i = 0; i < count; i++) {
		struct web *side = is_in[web->pairs[i]->hosts[0]] ? &tangle : web;

		side->pairs[side->count++] = web->pairs[i];
	}
	free(is_in);
	return tangle;
}

void web_free(struct web *web)
{
	free((void *)web->pairs);
}
