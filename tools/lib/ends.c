#include "config.h"

#include "tools/lib/ends.h"

#include "tools/lib/options.h"
#include "tools/lib/report.h"
#include "tools/lib/results.h"

#include <json.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* A writer may be killed at any time, so there is no lock: a slot is claimed, and then filled. */
struct slot {
	atomic_bool is_claimed, is_filled;
	struct identity identity;
};

static struct ends {
	struct slot own, peers[MAX_PEERS];
} * ends;

static struct identity own_without_adapter;

bool ends_begin(void)
{
	own_without_adapter = identity_of(NULL);
	ends = mmap(NULL, sizeof(*ends), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	return ends != MAP_FAILED;
}

static bool fill(struct slot *slot, const struct identity *identity)
{
	if (atomic_exchange(&slot->is_claimed, true))
		return false;
	slot->identity = *identity;
	slot->is_filled = true;
	return true;
}

void ends_note_own(const struct adapter *adapter)
{
	if (ends->own.is_claimed)
		return;

	const struct identity own = identity_of(adapter);

	fill(&ends->own, &own);
}

const struct identity *ends_own(void)
{
	return ends->own.is_filled ? &ends->own.identity : &own_without_adapter;
}

static bool holds(const struct slot *slot, const struct identity *identity)
{
	return slot->is_filled && memcmp(&slot->identity, identity, sizeof(*identity)) == 0;
}

void ends_note_peer(const struct identity *peer)
{
	if (common_options.self)
		return;
	for (struct slot *slot = ends->peers; slot < ends->peers + MAX_PEERS; slot++)
		if (holds(slot, peer) || fill(slot, peer))
			return;
}

void ends_note_silent_peer(const char *host, const char *adapter, bool is_ours)
{
	struct identity peer = { .host = "" };

	snprintf(peer.host, sizeof(peer.host), "%s", host);
	snprintf(peer.tools, sizeof(peer.tools), "%s", is_ours ? PACKAGE_NAME : "OFA DAPL");
	snprintf(peer.adapter, sizeof(peer.adapter), "%s", adapter);
	ends_note_peer(&peer);
}

void ends_hear_peer(const void *bytes)
{
	const struct identity peer = identity_read(bytes);

	if (peer.tools[0])
		ends_note_peer(&peer);
	else
		ends_note_silent_peer(report_peer_name(), "", true);
}

/* Two threads may have noted one peer at once. */
static bool is_listed(const struct slot *peer)
{
	for (const struct slot *earlier = ends->peers; earlier < peer; earlier++)
		if (holds(earlier, &peer->identity))
			return false;
	return peer->is_filled;
}

/* `number` counts the ends that have that role, from 1. */
typedef void visit_fn(const struct identity *end, const char *role, int number, void *context);

static void for_each_end(visit_fn *visit, void *context)
{
	const char *role = results_role() ? results_role() : "self";
	const char *peer_role = strcmp(role, "server") == 0 ? "client" : "server";
	int number = 0;

	visit(ends_own(), role, 1, context);
	for (const struct slot *peer = ends->peers; peer < ends->peers + MAX_PEERS; peer++)
		if (is_listed(peer))
			visit(&peer->identity, peer_role, ++number, context);
}

static void add_to_array(const struct identity *end, const char *role, int number, void *array)
{
	json_object *entry = json_object_new_object();

	(void)number;
	json_object_object_add(entry, "role", results_text(role));
	identity_to_json(end, entry);
	json_object_array_add(array, entry);
}

json_object *ends_to_json(void)
{
	json_object *array = json_object_new_array();

	for_each_end(add_to_array, array);
	return array;
}

static void add_properties(const struct identity *end, const char *role, int number, void *unused)
{
	char numbered[32];

	(void)unused;
	snprintf(numbered, sizeof(numbered), "%s%d", role, number);
	identity_to_junit(end, number == 1 ? role : numbered);
}

void ends_to_junit(void)
{
	for_each_end(add_properties, NULL);
}
