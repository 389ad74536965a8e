/* The members that datcluster adds to the --json results. docs/results.md describes them. */
#include "tools/datcluster/report/formats.h"
#include "tools/lib/results.h"

#include <json.h>
#include <stdlib.h>

static void add_text(json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, results_text(text));
}

static void add_number(json_object *object, const char *key, double value)
{
	json_object_object_add(object, key, results_number(value));
}

static void add_both_ways(json_object *object, const char *key, const double values[2])
{
	json_object *both = json_object_new_array();

	json_object_array_add(both, results_number(values[0]));
	json_object_array_add(both, results_number(values[1]));
	json_object_object_add(object, key, both);
}

static void add_hosts(json_object *object, const struct cluster *cluster, const uint32_t *hosts,
		      size_t count)
{
	json_object *names = json_object_new_array();

	for (size_t i = 0; i < count; i++)
		json_object_array_add(names, results_text(host_name(cluster, hosts[i])));
	json_object_object_add(object, "hosts", names);
}

static json_object *new_findings(const struct cluster *cluster)
{
	json_object *findings = json_object_new_array();

	for (const struct finding *finding = cluster->findings; finding; finding = finding->next) {
		json_object *entry = json_object_new_object();

		add_text(entry, "kind", kind_name(finding->kind));
		add_hosts(entry, cluster, finding->hosts, finding->count);
		add_text(entry, "message", finding->message);
		json_object_array_add(findings, entry);
	}
	return findings;
}

static json_object *new_host(const struct cluster *cluster, size_t index)
{
	static const char *const standings[] = {
		[HOST_UNTESTED] = "untested", [HOST_HEALTHY] = "healthy", [HOST_NAMED] = "named"
	};
	const struct host *host = &cluster->hosts[index];
	json_object *entry = json_object_new_object();

	add_text(entry, "name", host_name(cluster, index));
	add_text(entry, "standing", standings[host->standing]);
	add_text(entry, "adapter", host->adapter);
	add_text(entry, "address", host->address);
	json_object_object_add(entry, "mtu", host->mtu ? results_number(host->mtu) : NULL);
	add_text(entry, "library", host->library);
	add_text(entry, "agent_version", host->agent);
	json_object_object_add(entry, "differs", json_object_new_boolean(host->differs));
	return entry;
}

static json_object *new_end(const struct cluster *cluster, size_t index)
{
	json_object *entry = json_object_new_object();

	add_text(entry, "role", "agent");
	identity_to_json(&cluster->hosts[index].identity, entry);
	add_text(entry, "host", host_name(cluster, index));
	return entry;
}

static json_object *new_test(const struct cluster *cluster, const struct pair *pair)
{
	json_object *entry = json_object_new_object();

	add_hosts(entry, cluster, pair->hosts, 2);
	json_object_object_add(entry, "round", pair->round ? results_number(pair->round) : NULL);
	add_text(entry, "path", pair->path);
	add_number(entry, "latency_us", pair->latency_us);
	add_number(entry, "least_latency_us", pair->least_latency_us);
	add_both_ways(entry, "mb_per_s", pair->mb_per_s);
	add_both_ways(entry, "loss_percent", pair->loss_percent);
	add_number(entry, "connect_us", pair->connect_us);
	add_number(entry, "disconnect_us", pair->disconnect_us);
	add_number(entry, "close_us", pair->close_us);
	add_number(entry, "elapsed_s", pair->seconds);
	add_text(entry, "symptom", kind_name(pair->symptom));
	add_text(entry, "message", pair->message);
	json_object_object_add(entry, "failed", json_object_new_boolean(pair->finding != NULL));
	return entry;
}

static json_object *new_pair(const struct cluster *cluster, size_t index)
{
	return new_test(cluster, &cluster->pairs[index]);
}

static json_object *new_retest(const struct cluster *cluster, size_t index)
{
	return new_test(cluster, &cluster->retests[index]);
}

/* An array that is kept as text, one element a line. As objects it would be ten times as large. */
static bool put_long_array(const char *key, const struct cluster *cluster, size_t count,
			   json_object *(*new_element)(const struct cluster *, size_t))
{
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	bool ok = stream && fputc('[', stream) != EOF;

	for (size_t i = 0; ok && i < count; i++) {
		json_object *element = new_element(cluster, i);
		const char *line = json_object_to_json_string_ext(element, JSON_C_TO_STRING_PLAIN);

		ok = line && fprintf(stream, "\n    %s%s", line, i + 1 < count ? "," : "\n  ") > 0;
		json_object_put(element);
	}
	ok = ok && fputc(']', stream) != EOF;
	if (!stream || fclose(stream) != 0 || !ok) {
		free(text);
		return false;
	}

	json_object *array = json_object_new_array();

	json_object_set_serializer(array, json_object_userdata_to_json_string, text,
				   json_object_free_userdata);
	results_put(key, array);
	return true;
}

bool json_record(const struct cluster *cluster)
{
	results_put("findings", new_findings(cluster));
	results_put("rounds", results_number(cluster->rounds));
	results_put("sampled", json_object_new_boolean(cluster->is_sample));
	return put_long_array("ends", cluster, cluster->host_count, new_end) &&
	       put_long_array("hosts", cluster, cluster->host_count, new_host) &&
	       put_long_array("pairs", cluster, cluster->pair_count, new_pair) &&
	       put_long_array("retests", cluster, cluster->retest_count, new_retest);
}
