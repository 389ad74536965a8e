#include "tools/datinfo/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/datinfo/site.h"
#include "tools/datinfo/steps.h"
#include "tools/lib/timing.h"
#include "util/libc.h"

const char *probe_step_name(enum probe_step step)
{
	static const char *const names[PROBE_STEPS] = {
		"open",           "check the port", "register memory", "connect to itself",
		"send a message", "close",
	};

	return names[step];
}

__attribute__((noreturn)) static void be_child(const struct registry *registry, const char *name,
					       enum probe_step last, struct probe *probe)
{
	int output = memory_file_open("output");

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	signal(SIGALRM, SIG_DFL);
	if (output < 0 || fcntl(output, F_SETFL, O_APPEND) || dup2(output, STDOUT_FILENO) < 0 ||
	    dup2(output, STDERR_FILENO) < 0) {
		fault_set(&probe->fault, FAULT_SYSTEM, "cannot capture the provider's output: %m");
	} else {
		report_begin(report_tool()); /* for a verdict of its own */
		report_restore_file_limit(); /* as the user's programs have it */
		paths_count_in(&probe->paths);
		steps_take(registry, name, last, probe);
	}
	_exit(0);
}

static void judge_ending(struct probe *probe, int status)
{
	if (probe->fault.kind != FAULT_NONE || probe->step == PROBE_STEPS)
		return;
	if (!WIFSIGNALED(status))
		fault_set(&probe->fault, FAULT_CRASH, "it made the process exit with status %d",
			  WEXITSTATUS(status));
	else if (WTERMSIG(status) == SIGALRM)
		fault_set(&probe->fault, FAULT_HANG, "a call did not return within the timeout");
	else
		fault_set(&probe->fault, FAULT_CRASH, "the process died: %s",
			  strsignal(WTERMSIG(status)));
}

/* An adapter that did not open is known only by its entry. */
static void identify_by_entry(struct probe *probe, const char *name)
{
	struct identity *identity = &probe->identity;
	const char *handshake = site_handshake(probe->entry).spoken;

	*identity = identity_of(NULL);
	snprintf(identity->adapter, sizeof(identity->adapter), "%s", name);
	snprintf(identity->provider, sizeof(identity->provider), "%s",
		 probe->entry ? basename(probe->entry->library) : "");
	snprintf(identity->handshake, sizeof(identity->handshake), "%s",
		 handshake ? handshake : "");
}

const struct probe *probe_adapter(const struct registry *registry, const char *name,
				  enum probe_step last)
{
	static struct probe *probe; /* shared with the child */
	const double began = clock_now();
	int status;

	if (!probe) {
		void *shared = mmap(NULL, sizeof(*probe), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

		probe = allocated(shared == MAP_FAILED ? NULL : shared);
	}
	*probe = (struct probe){ .entry = site_entry(registry, name) };
	if (probe->entry)
		site_interface(registry, probe->entry, &probe->interface);
	fflush(stdout);
	signal(SIGCHLD, SIG_DFL);
	pid_t child = fork();

	if (child == 0)
		be_child(registry, name, last, probe);
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		fault_set(&probe->fault, FAULT_SYSTEM, "cannot run a process to try it: %m");
	else
		judge_ending(probe, status);
	if (probe->step == STEP_OPEN)
		identify_by_entry(probe, name);
	probe->seconds = clock_now() - began;
	return probe;
}

static void put_limits(json_object *object, const DAT_IA_ATTR *limits)
{
#define LIMIT(member) put_number(object, #member, (uint64_t)limits->member)
	put_text(object, "vendor_name", limits->vendor_name);
	LIMIT(hardware_version_major);
	LIMIT(hardware_version_minor);
	LIMIT(firmware_version_major);
	LIMIT(firmware_version_minor);
	LIMIT(max_eps);
	LIMIT(max_dto_per_ep);
	LIMIT(max_rdma_read_per_ep_in);
	LIMIT(max_rdma_read_per_ep_out);
	LIMIT(max_evds);
	LIMIT(max_evd_qlen);
	LIMIT(max_iov_segments_per_dto);
	LIMIT(max_iov_segments_per_rdma_read);
	LIMIT(max_iov_segments_per_rdma_write);
	LIMIT(max_lmrs);
	LIMIT(max_lmr_block_size);
	LIMIT(max_pzs);
	LIMIT(max_message_size);
	LIMIT(max_rdma_size);
	LIMIT(max_rmrs);
	LIMIT(max_srqs);
	LIMIT(max_ep_per_srq);
	LIMIT(max_recv_per_srq);
	LIMIT(max_rdma_read_in);
	LIMIT(max_rdma_read_out);
}

static void put_attributes(json_object *object, const struct probe *probe)
{
	put_limits(object, &probe->limits);
	put_number(object, "max_private_data_size", probe->provider.max_private_data_size);
	put_number(object, "optimal_buffer_alignment", probe->provider.optimal_buffer_alignment);
	put_flag(object, "is_thread_safe", probe->provider.is_thread_safe);
	put_flag(object, "srq_supported", probe->provider.srq_supported);
	for (size_t i = 0; i < probe->attribute_count; i++)
		put_text(object, probe->attributes[i].name, probe->attributes[i].value);
}

struct message probe_address(const struct probe *probe)
{
	const struct port_address *address = &probe->port_address;
	struct message words = { 0 };

	if (address->qp_number)
		message_append(&words, "LID 0x%04x, QP 0x%x, GID %s", address->lid,
			       address->qp_number, address->gid);
	else
		message_append(&words, "%s", dotted(probe->interface.address).text);
	return words;
}

/* In the table it takes the place of the IPv4 address, as one word. */
static void put_port_address(json_object *adapter, const struct port_address *address)
{
	struct message word = { 0 };

	if (!address->qp_number) {
		put(adapter, "port_address", NULL);
		return;
	}
	json_object *object = put_object(adapter, "port_address");

	put_number(object, "lid", address->lid);
	put_number(object, "qp_number", address->qp_number);
	put_text(object, "gid", address->gid);
	message_append(&word, "LID=0x%04x,QP=0x%x", address->lid, address->qp_number);
	if (!output_is_json)
		put_text(adapter, "address", word.text);
}

void probe_put(json_object *object, const struct registry *registry, const char *name,
	       const struct probe *probe)
{
	bool opens = probe->step > STEP_OPEN;

	site_put_adapter(object, name, probe->entry, &probe->interface);
	put_port_address(object, &probe->port_address);
	identity_to_json(&probe->identity, put_object(object, "identity"));
	put_text(object, "port_state", probe->port_state);
	put_flag(object, "opens", opens);
	fault_put(object, &probe->fault, fault_advice(registry, name, probe->fault.kind).text);
	if (request.verbose && opens)
		put_attributes(put_object(object, "attributes"), probe);
}

void probe_print_attributes(json_object *object)
{
	json_object *attributes = json_object_object_get(object, "attributes");

	if (!attributes)
		return;
	print("%s", "");
	print("Attributes of %s:", json_object_get_string(json_object_object_get(object, "name")));
	json_object_object_foreach(attributes, key, value)
		print("  %-32s %s", key, value ? json_object_get_string(value) : "-");
}
