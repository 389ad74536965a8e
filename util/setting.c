/* The table of environment variables. A set-user-ID program sees none of them. */
#include "util/setting.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "util/log.h"

static const struct variable {
	const char *name;
	uint32_t fallback, least, most;
} variables[SETTING_COUNT] = {
	[SETTING_DAT_OVERRIDE] = { "DAT_OVERRIDE", 0, 0, 0 },
	[SETTING_DAT_DBG_TYPE] = { "DAT_DBG_TYPE", LOG_ERROR, 0, UINT32_MAX },
	[SETTING_DAT_DBG_DEST] = { "DAT_DBG_DEST", 1, 0, 3 },
	[SETTING_DBG_TYPE] = { "DAPL_DBG_TYPE", LOG_ERROR | LOG_WARN, 0, UINT32_MAX },
	[SETTING_DBG_LEVEL] = { "DAPL_DBG_LEVEL", 0, 0, UINT32_MAX },
	[SETTING_DBG_DEST] = { "DAPL_DBG_DEST", 1, 0, 3 },
	[SETTING_DBG_SYS_MEM] = { "DAPL_DBG_SYS_MEM", 5, 0, 100 },
	[SETTING_CM_ARP_TIMEOUT_MS] = { "DAPL_CM_ARP_TIMEOUT_MS", 4000, 1, INT32_MAX },
	[SETTING_CM_ARP_RETRY_COUNT] = { "DAPL_CM_ARP_RETRY_COUNT", 15, 0, INT32_MAX },
	[SETTING_CM_ROUTE_TIMEOUT_MS] = { "DAPL_CM_ROUTE_TIMEOUT_MS", 4000, 1, INT32_MAX },
	[SETTING_CM_ROUTE_RETRY_COUNT] = { "DAPL_CM_ROUTE_RETRY_COUNT", 15, 0, INT32_MAX },
	[SETTING_CM_TOS] = { "DAPL_CM_TOS", 0, 0, UINT8_MAX },
	[SETTING_MAX_INLINE] = { "DAPL_MAX_INLINE", 64, 0, INT32_MAX },
	[SETTING_WR_MAX] = { "DAPL_WR_MAX", 0, 0, INT32_MAX },
	[SETTING_IB_MTU] = { "DAPL_IB_MTU", 0, 0, 4096 },
	[SETTING_IB_PKEY] = { "DAPL_IB_PKEY", 0, 0, UINT16_MAX },
	[SETTING_IB_SL] = { "DAPL_IB_SL", 0, 0, 15 },
	[SETTING_ACK_TIMER] = { "DAPL_ACK_TIMER", 20, 0, 31 },
	[SETTING_ACK_RETRY] = { "DAPL_ACK_RETRY", 7, 0, 7 },
	[SETTING_RNR_TIMER] = { "DAPL_RNR_TIMER", 12, 0, 31 },
	[SETTING_RNR_RETRY] = { "DAPL_RNR_RETRY", 7, 0, 7 },
	[SETTING_GLOBAL_ROUTING] = { "DAPL_GLOBAL_ROUTING", 0, 0, INT32_MAX },
	[SETTING_HOP_LIMIT] = { "DAPL_HOP_LIMIT", 255, 0, UINT8_MAX },
	[SETTING_TCLASS] = { "DAPL_TCLASS", 0, 0, UINT8_MAX },
	[SETTING_SCM_NETDEV] = { "DAPL_SCM_NETDEV", 0, 0, 0 },
	[SETTING_UCM_RETRY] = { "DAPL_UCM_RETRY", 10, 1, UINT8_MAX },
	[SETTING_UCM_REP_TIME] = { "DAPL_UCM_REP_TIME", 800, 1, INT32_MAX },
	[SETTING_UCM_RTU_TIME] = { "DAPL_UCM_RTU_TIME", 800, 1, INT32_MAX },
	[SETTING_UCM_DREQ_RETRY] = { "DAPL_UCM_DREQ_RETRY", 9, 0, 254 },
	[SETTING_UCM_DREP_TIME] = { "DAPL_UCM_DREP_TIME", 200, 1, INT32_MAX },
	[SETTING_UCM_WAIT_TIME] = { "DAPL_UCM_WAIT_TIME", 60000, 0, INT32_MAX },
	[SETTING_UCM_QP_SIZE] = { "DAPL_UCM_QP_SIZE", 1000, 1, INT32_MAX },
	[SETTING_NETWORK_PROCESS_NUM] = { "DAPL_NETWORK_PROCESS_NUM", 0, 0, INT32_MAX },
	[SETTING_NETWORK_NODES] = { "DAPL_NETWORK_NODES", 32, 0, INT32_MAX },
	[SETTING_NETWORK_PPN] = { "DAPL_NETWORK_PPN", 32, 0, INT32_MAX },
	[SETTING_NETWORK_TRESHOLD] = { "DAPL_NETWORK_TRESHOLD", 1024, 0, INT32_MAX },
	[SETTING_KEEPALIVE_MS] = { "DAPL_KEEPALIVE_MS", 0, 0, INT32_MAX },
	[SETTING_TCP_CRC] = { "DAPL_TCP_CRC", 2, 0, 2 },
	[SETTING_TCP_HANDSHAKE_MS] = { "DAPL_TCP_HANDSHAKE_MS", 20000, 1, INT32_MAX },
	[SETTING_TCP_SHM] = { "DAPL_TCP_SHM", 1, 0, 1 },
	[SETTING_TRACE] = { "DAPL_TRACE", 0, 0, 0 },
	[SETTING_INSPECT] = { "DAPL_INSPECT", 1, 0, 1 },
};

/* With no keepalives, TCP may never notice a vanished host, and ucm a process that has ended. */
static const uint32_t own_fallbacks[SETTING_PROVIDERS][SETTING_COUNT] = {
	[ON_SCM][SETTING_MAX_INLINE] = 200,
	[ON_UCM][SETTING_KEEPALIVE_MS] = 60000,
	[ON_TCP][SETTING_KEEPALIVE_MS] = 20000,
};

const char *setting_name(enum setting setting)
{
	return variables[setting].name;
}

bool setting_is_number(enum setting setting)
{
	return variables[setting].most != 0;
}

/* Scripts clear a variable by making it empty, so that counts as unset. */
const char *setting_text(enum setting setting)
{
	const char *text = secure_getenv(variables[setting].name);

	return text && *text ? text : NULL;
}

uint32_t setting_number_or(enum setting setting, uint32_t fallback)
{
	const struct variable *variable = &variables[setting];
	const char *text = setting_text(setting);
	long long value;
	char *end;

	if (!text)
		return fallback;
	value = strtoll(text, &end, 0);
	if (end != text && !end[strspn(end, " \t\r\n")] && value >= variable->least &&
	    value <= variable->most)
		return value;
	log_once(LOG_WARN,
		 "%s is \"%s\", not a number from %" PRIu32 " to %" PRIu32 "; using %" PRIu32,
		 variable->name, text, variable->least, variable->most, fallback);
	return fallback;
}

uint32_t setting_number(enum setting setting)
{
	return setting_number_or(setting, variables[setting].fallback);
}

uint32_t setting_number_on(enum setting_provider provider, enum setting setting)
{
	uint32_t own = own_fallbacks[provider][setting];

	return own ? setting_number_or(setting, own) : setting_number(setting);
}
