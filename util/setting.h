/* Every environment variable that the libraries read, in one table. */
#ifndef UTIL_SETTING_H
#define UTIL_SETTING_H

#include <stdbool.h>
#include <stdint.h>

enum setting {
	SETTING_DAT_OVERRIDE,
	SETTING_DAT_DBG_TYPE,
	SETTING_DAT_DBG_DEST,
	SETTING_DBG_TYPE,
	SETTING_DBG_LEVEL,
	SETTING_DBG_DEST,
	SETTING_DBG_SYS_MEM,
	SETTING_CM_ARP_TIMEOUT_MS,
	SETTING_CM_ARP_RETRY_COUNT,
	SETTING_CM_ROUTE_TIMEOUT_MS,
	SETTING_CM_ROUTE_RETRY_COUNT,
	SETTING_CM_TOS,
	SETTING_MAX_INLINE,
	SETTING_WR_MAX,  /* 0: the device's limit */
	SETTING_IB_MTU,  /* 0: the port's MTU */
	SETTING_IB_PKEY, /* 0: the port's first */
	SETTING_IB_SL,
	SETTING_ACK_TIMER,
	SETTING_ACK_RETRY,
	SETTING_RNR_TIMER,
	SETTING_RNR_RETRY,
	SETTING_GLOBAL_ROUTING,
	SETTING_HOP_LIMIT,
	SETTING_TCLASS,
	SETTING_SCM_NETDEV,
	SETTING_UCM_RETRY,
	SETTING_UCM_REP_TIME,
	SETTING_UCM_RTU_TIME,
	SETTING_UCM_DREQ_RETRY,
	SETTING_UCM_DREP_TIME,
	SETTING_UCM_WAIT_TIME,
	SETTING_UCM_QP_SIZE,
	SETTING_NETWORK_PROCESS_NUM, /* 0: the product of the next two */
	SETTING_NETWORK_NODES,
	SETTING_NETWORK_PPN,
	SETTING_NETWORK_TRESHOLD,
	SETTING_KEEPALIVE_MS, /* 0: off */
	SETTING_TCP_CRC,
	SETTING_TCP_HANDSHAKE_MS,
	SETTING_TCP_SHM,
	SETTING_TRACE,
	SETTING_INSPECT,
	SETTING_COUNT
};

enum setting_provider {
	ON_RDMA_CM,
	ON_SCM,
	ON_UCM,
	ON_TCP,
	SETTING_PROVIDERS
};

/* The values of SETTING_TCP_CRC: when to ask for one. */
enum setting_crc {
	SETTING_CRC_NEVER,
	SETTING_CRC_ALWAYS,
	SETTING_CRC_BETWEEN_HOSTS,
};

/* Reads the environment now. A value that is no number in range warns and gives the default. */
uint32_t setting_number(enum setting setting);
/* The same, with another default. */
uint32_t setting_number_or(enum setting setting, uint32_t fallback);
/* The same, with that provider's default where it differs. */
uint32_t setting_number_on(enum setting_provider provider, enum setting setting);

/* NULL if unset. */
const char *setting_text(enum setting setting);

const char *setting_name(enum setting setting);

/* If not, it is text, such as a path. */
bool setting_is_number(enum setting setting);

#endif
