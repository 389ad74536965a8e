/* Opening and closing a ucm adapter. */
#include "dapl/verbs/cm/ucm/ucm.h"
#include "util/log.h"
#include "util/setting.h"

/* OFA DAPL's defaults for a large job, whose processes are slower to answer. */
enum {
	LARGE_JOB_REPEAT_MS = 16000,
	LARGE_JOB_DISCONNECT_MS = 400,
	LARGE_JOB_DEPTH = 5000,
};

const size_t cm_adapter_size = sizeof(struct cm_adapter);
const enum setting_provider cm_settings = ON_UCM;

static bool is_large_job(void)
{
	uint64_t processes = setting_number(SETTING_NETWORK_PROCESS_NUM);

	if (!processes)
		processes = (uint64_t)setting_number(SETTING_NETWORK_NODES) *
			    setting_number(SETTING_NETWORK_PPN);
	return processes > setting_number(SETTING_NETWORK_TRESHOLD);
}

static uint32_t sized_setting(enum setting setting, uint32_t for_large_job)
{
	return is_large_job() ? setting_number_or(setting, for_large_job) : setting_number(setting);
}

static void read_patience(struct cm_adapter *cm)
{
	uint8_t sends = setting_number(SETTING_UCM_RETRY);

	cm->for_reply = (struct patience){
		sized_setting(SETTING_UCM_REP_TIME, LARGE_JOB_REPEAT_MS) * NS_PER_MS, sends
	};
	cm->for_ready = (struct patience){
		sized_setting(SETTING_UCM_RTU_TIME, LARGE_JOB_REPEAT_MS) * NS_PER_MS, sends
	};
	cm->for_disconnected =
		(struct patience){ sized_setting(SETTING_UCM_DREP_TIME, LARGE_JOB_DISCONNECT_MS) *
					   NS_PER_MS,
				   setting_number(SETTING_UCM_DREQ_RETRY) + 1 };
	cm->memory_time = setting_number(SETTING_UCM_WAIT_TIME) * NS_PER_MS;
}

int cm_open(struct transport_adapter *adapter, const char *instance_data,
	    struct transport_info *info)
{
	struct cm_adapter *cm = adapter->cm;

	exchanges_start(cm);
	read_patience(cm);
	cm->port.must_be_active = true; /* its LID is in the adapter's address */
	int error = port_open(&cm->port, adapter, instance_data, info);

	if (error)
		return error;
	uint32_t depth = sized_setting(SETTING_UCM_QP_SIZE, LARGE_JOB_DEPTH);

	error = mailbox_open(cm, MIN(depth, MIN(adapter->device_depth, adapter->max_cqe)));
	if (error)
		log_once(LOG_ERROR, "cannot open %s: cannot make its queue pair for handshakes: %s",
			 adapter->name, strerror(error));
	info->provider_name = "UCM";
	info->shows_refused_lookup_as_reject = true;
	info->address = address_of_port(&cm->port, cm->qp_number);
	return error;
}

void cm_check_address(struct transport_adapter *adapter)
{
	struct cm_adapter *cm = adapter->cm;
	struct transport_address before = address_of_port(&cm->port, cm->qp_number);

	port_refresh(&cm->port);
	struct transport_address after = address_of_port(&cm->port, cm->qp_number);

	if (memcmp(before.bytes, after.bytes, sizeof(after.bytes)) != 0)
		log_once(
			LOG_WARN,
			"%s: the port's LID or IP address has changed, so peers may be unable to call this adapter",
			adapter->name);
}

bool transport_is_lingering(struct transport_adapter *adapter)
{
	return mailbox_is_busy(adapter->cm->mailbox) ||
	       (adapter->cm->lingering && !adapter->failure);
}

void cm_close(struct transport_adapter *adapter)
{
	exchanges_forget(adapter->cm);
	if (adapter->cm->mailbox)
		mailbox_close(adapter->cm->mailbox);
	else
		adapter_free(adapter);
}
