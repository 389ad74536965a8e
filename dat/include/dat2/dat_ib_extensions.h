/*
 * The InfiniBand extensions: immediate data, atomics, datagrams, counters and collectives.
 *
 * Each is a macro over dat_extension_op. An adapter offers one if its provider-specific
 * attributes list the matching name below with the value "TRUE".
 */
#ifndef DAT2_DAT_IB_EXTENSIONS_H
#define DAT2_DAT_IB_EXTENSIONS_H

#include <dat2/udat.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DAT_IB_EXTENSION_VERSION 209

#define DAT_ATTR_COUNTERS "DAT_COUNTERS"
#define DAT_IB_ATTR_CMP_AND_SWAP "DAT_IB_CMP_AND_SWAP"
#define DAT_IB_ATTR_COUNTERS "DAT_COUNTERS"
#define DAT_IB_ATTR_FETCH_AND_ADD "DAT_IB_FETCH_AND_ADD"
#define DAT_IB_ATTR_IMMED_DATA "DAT_IB_IMMED_DATA"
#define DAT_IB_ATTR_UD "DAT_IB_UD"
#define DAT_IB_COLL_ALLGATHER "DAT_COLL_ALLGATHER"
#define DAT_IB_COLL_ALLGATHERV "DAT_COLL_ALLGATHERV"
#define DAT_IB_COLL_ALLREDUCE "DAT_COLL_ALLREDUCE"
#define DAT_IB_COLL_ALLTOALL "DAT_COLL_ALLTOALL"
#define DAT_IB_COLL_ALLTOALLV "DAT_COLL_ALLTOALLV"
#define DAT_IB_COLL_BARRIER "DAT_COLL_BARRIER"
#define DAT_IB_COLL_BROADCAST "DAT_COLL_BROADCAST"
#define DAT_IB_COLL_GATHER "DAT_COLL_GATHER"
#define DAT_IB_COLL_GATHERV "DAT_COLL_GATHERV"
#define DAT_IB_COLL_READ_CLOCK "DAT_COLL_READ_CLOCK"
#define DAT_IB_COLL_REDUCE "DAT_COLL_REDUCE"
#define DAT_IB_COLL_REDUCE_SCATTER "DAT_COLL_REDUCE_SCATTER"
#define DAT_IB_COLL_SCAN "DAT_COLL_SCAN"
#define DAT_IB_COLL_SCATTER "DAT_COLL_SCATTER"
#define DAT_IB_COLL_SCATTERV "DAT_COLL_SCATTERV"
#define DAT_IB_COLL_SET_CLOCK "DAT_COLL_SET_CLOCK"

/* The operation numbers of dat_extension_op. */
typedef enum dat_ib_op {
	DAT_IB_FETCH_AND_ADD_OP = 0x0000,
	DAT_IB_CMP_AND_SWAP_OP = 0x0001,
	DAT_IB_RDMA_WRITE_IMMED_OP = 0x0002,
	DAT_IB_UD_SEND_OP = 0x0003,
	DAT_IB_QUERY_COUNTERS_OP = 0x0004,
	DAT_IB_PRINT_COUNTERS_OP = 0x0005,
	DAT_IB_COLLECTIVE_CREATE_MEMBER_OP = 0x0006,
	DAT_IB_COLLECTIVE_FREE_MEMBER_OP = 0x0007,
	DAT_IB_COLLECTIVE_CREATE_GROUP_OP = 0x0008,
	DAT_IB_COLLECTIVE_FREE_GROUP_OP = 0x0009,
	DAT_IB_COLLECTIVE_SET_CLOCK_OP = 0x000a,
	DAT_IB_COLLECTIVE_READ_CLOCK_OP = 0x000b,
	DAT_IB_COLLECTIVE_SCATTER_OP = 0x000c,
	DAT_IB_COLLECTIVE_SCATTERV_OP = 0x000d,
	DAT_IB_COLLECTIVE_GATHER_OP = 0x000e,
	DAT_IB_COLLECTIVE_GATHERV_OP = 0x000f,
	DAT_IB_COLLECTIVE_ALLGATHER_OP = 0x0010,
	DAT_IB_COLLECTIVE_ALLGATHERV_OP = 0x0011,
	DAT_IB_COLLECTIVE_ALLTOALL_OP = 0x0012,
	DAT_IB_COLLECTIVE_ALLTOALLV_OP = 0x0013,
	DAT_IB_COLLECTIVE_REDUCE_OP = 0x0014,
	DAT_IB_COLLECTIVE_ALLREDUCE_OP = 0x0015,
	DAT_IB_COLLECTIVE_REDUCE_SCATTER_OP = 0x0016,
	DAT_IB_COLLECTIVE_SCAN_OP = 0x0017,
	DAT_IB_COLLECTIVE_BROADCAST_OP = 0x0018,
	DAT_IB_COLLECTIVE_BARRIER_OP = 0x0019,
	DAT_IB_START_COUNTERS_OP = 0x001a,
	DAT_IB_STOP_COUNTERS_OP = 0x001b,
	DAT_IB_UD_CM_FREE_OP = 0x001c,
	DAT_IB_UD_AH_FREE_OP = 0x001d,
	DAT_IB_OPEN_QUERY_OP = 0x1000,
	DAT_IB_CLOSE_QUERY_OP = 0x2000
} DAT_IB_OP;

/* These continue the enumerations of dat.h; cast when mixing the two. */

typedef enum dat_ib_event_number {
	DAT_IB_DTO_EVENT = 0x40000,
	DAT_IB_UD_CONNECTION_REQUEST_EVENT = 0x40001,
	DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED = 0x40002,
	DAT_IB_UD_CONNECTION_REJECT_EVENT = 0x40003,
	DAT_IB_UD_CONNECTION_ERROR_EVENT = 0x40004,
	DAT_IB_COLLECTIVE_EVENT = 0x40005
} DAT_IB_EVENT_NUMBER;

typedef enum dat_ib_return {
	DAT_IB_ERR = 0x10000000,
	DAT_IB_COLLECTIVE_ERR = 0x10000001
} DAT_IB_RETURN;

typedef enum dat_ib_dtos {
	DAT_IB_DTO_RDMA_WRITE_IMMED = 0x08,
	DAT_IB_DTO_RECV_IMMED = 0x09,
	DAT_IB_DTO_FETCH_ADD = 0x0a,
	DAT_IB_DTO_CMP_SWAP = 0x0b,
	DAT_IB_DTO_RECV_MSG_IMMED = 0x0c,
	DAT_IB_DTO_SEND_UD = 0x0d,
	DAT_IB_DTO_RECV_UD = 0x0e,
	DAT_IB_DTO_RECV_UD_IMMED = 0x0f,
	DAT_IB_DTO_COLLECTIVES = 0x10
} DAT_IB_DTOS;

typedef enum dat_ib_handle_type {
	DAT_IB_HANDLE_TYPE_EXT = 0x0c,
	DAT_IB_HANDLE_TYPE_COLLECTIVE = 0x0d
} DAT_IB_HANDLE_TYPE;

typedef enum dat_ib_evd_extension_flags {
	DAT_IB_EVD_EXTENSION_FLAG = 0x200
} DAT_IB_EVD_EXTENSION_FLAGS;

typedef enum dat_ib_mem_priv_flags {
	DAT_IB_MEM_PRIV_REMOTE_ATOMIC = 0x40
} DAT_IB_MEM_PRIV_FLAGS;

typedef enum dat_ib_service_type {
	DAT_IB_SERVICE_TYPE_UD = 0x01
} DAT_IB_SERVICE_TYPE;

/* Events */

/* What an extension event reports. */
typedef enum dat_ib_ext_type {
	DAT_IB_FETCH_AND_ADD = 0,
	DAT_IB_CMP_AND_SWAP = 1,
	DAT_IB_RDMA_WRITE_IMMED = 2,      /* at the writer */
	DAT_IB_RDMA_WRITE_IMMED_DATA = 3, /* at the target of the write */
	DAT_IB_RECV_IMMED_DATA = 4,       /* a send that carried immediate data */
	DAT_IB_UD_CONNECT_REQUEST = 5,
	DAT_IB_UD_REMOTE_AH = 6,
	DAT_IB_UD_PASSIVE_REMOTE_AH = 7,
	DAT_IB_UD_SEND = 8,
	DAT_IB_UD_RECV = 9,
	DAT_IB_UD_CONNECT_REJECT = 10,
	DAT_IB_UD_CONNECT_ERROR = 11,
	DAT_IB_COLLECTIVE_CREATE_STATUS = 12,
	DAT_IB_COLLECTIVE_CREATE_DATA = 13,
	DAT_IB_COLLECTIVE_CLOCK_SET_STATUS = 14,
	DAT_IB_COLLECTIVE_SCATTER_STATUS = 15,
	DAT_IB_COLLECTIVE_SCATTERV_STATUS = 16,
	DAT_IB_COLLECTIVE_GATHER_STATUS = 17,
	DAT_IB_COLLECTIVE_GATHERV_STATUS = 18,
	DAT_IB_COLLECTIVE_ALLGATHER_STATUS = 19,
	DAT_IB_COLLECTIVE_ALLGATHERV_STATUS = 20,
	DAT_IB_COLLECTIVE_ALLTOALL_STATUS = 21,
	DAT_IB_COLLECTIVE_ALLTOALLV_STATUS = 22,
	DAT_IB_COLLECTIVE_REDUCE_STATUS = 23,
	DAT_IB_COLLECTIVE_ALLREDUCE_STATUS = 24,
	DAT_IB_COLLECTIVE_REDUCE_SCATTER_STATUS = 25,
	DAT_IB_COLLECTIVE_SCAN_STATUS = 26,
	DAT_IB_COLLECTIVE_BROADCAST_STATUS = 27,
	DAT_IB_COLLECTIVE_BARRIER_STATUS = 28
} DAT_IB_EXT_TYPE;

typedef enum dat_ib_status {
	DAT_OP_SUCCESS = 0,
	DAT_IB_OP_ERR = 1,
	DAT_IB_COLL_COMP_ERR = 2
} DAT_IB_STATUS;

/* Where to send datagrams. */
typedef struct dat_ib_addr_handle {
	struct ibv_ah *ah;
	DAT_UINT32 qpn;
	DAT_SOCK_ADDR6 ia_addr;
} DAT_IB_ADDR_HANDLE;

typedef struct dat_ib_immed_data {
	DAT_UINT32 data;
} DAT_IB_IMMED_DATA;

typedef struct dat_ib_collective_event_data {
	DAT_HANDLE handle;
	DAT_CONTEXT context;
} DAT_IB_COLLECTIVE_EVENT_DATA;

/* The contents of event_extension_data, in an event with a DAT_IB_EVENT_NUMBER. */
typedef struct dat_ib_extension_event_data {
	DAT_IB_EXT_TYPE type;
	DAT_IB_STATUS status;
	union {
		DAT_IB_IMMED_DATA immed;
	} val;
	__extension__ union {
		DAT_IB_ADDR_HANDLE remote_ah;
		DAT_IB_COLLECTIVE_EVENT_DATA coll;
	};
	DAT_CONTEXT context; /* for dat_ib_ud_cm_free */
} DAT_IB_EXTENSION_EVENT_DATA;

/* Names the type of a return code, the extensions' own included. */
static __inline__ DAT_RETURN dat_strerror_extension(DAT_IB_RETURN value, const char **message)
{
	const char *subtype;

	if (DAT_GET_TYPE(value) != (DAT_UINT32)DAT_IB_ERR)
		return dat_strerror((DAT_RETURN)value, message, &subtype);
	*message = "DAT_IB_ERR";
	return DAT_SUCCESS;
}

/* Names the status of an extension event. Success is a single space. */
static __inline__ DAT_RETURN dat_strerror_ext_status(DAT_IB_STATUS value, const char **message)
{
	switch (value) {
	case DAT_OP_SUCCESS:
		*message = " ";
		return DAT_SUCCESS;
	case DAT_IB_OP_ERR:
		*message = "DAT_IB_OP_ERR";
		return DAT_SUCCESS;
	default:
		*message = "unknown extension status";
		return DAT_INVALID_PARAMETER;
	}
}

/* Moving data. These complete with DAT_IB_DTO_EVENT, and `cookie` is a DAT_DTO_COOKIE. */

/* An RDMA write that also uses up one of the peer's receives, to deliver 32 bits of `data`. */
#define dat_ib_post_rdma_write_immed(ep, num_segments, local_iov, cookie, remote_iov, data, flags) \
	dat_extension_op((DAT_EP_HANDLE)(ep), DAT_IB_RDMA_WRITE_IMMED_OP,                          \
			 (DAT_COUNT)(num_segments), (DAT_LMR_TRIPLET *)(local_iov), (cookie),      \
			 (DAT_RMR_TRIPLET *)(remote_iov), (DAT_UINT32)(data),                      \
			 (DAT_COMPLETION_FLAGS)(flags))

/*
 * Atomics on 8 aligned bytes of the peer, registered with DAT_IB_MEM_PRIV_REMOTE_ATOMIC. The
 * old value lands in the local segment.
 */
#define dat_ib_post_fetch_and_add(ep, addend, local_iov, cookie, remote_iov, flags)          \
	dat_extension_op((DAT_EP_HANDLE)(ep), DAT_IB_FETCH_AND_ADD_OP, (DAT_UINT64)(addend), \
			 (DAT_LMR_TRIPLET *)(local_iov), (cookie),                           \
			 (DAT_RMR_TRIPLET *)(remote_iov), (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_post_cmp_and_swap(ep, compare, swap, local_iov, cookie, remote_iov, flags)    \
	dat_extension_op((DAT_EP_HANDLE)(ep), DAT_IB_CMP_AND_SWAP_OP, (DAT_UINT64)(compare), \
			 (DAT_UINT64)(swap), (DAT_LMR_TRIPLET *)(local_iov), (cookie),       \
			 (DAT_RMR_TRIPLET *)(remote_iov), (DAT_COMPLETION_FLAGS)(flags))

/* Datagrams, on a DAT_IB_SERVICE_TYPE_UD endpoint. Received data follows a 40-byte header. */
#define dat_ib_post_send_ud(ep, num_segments, local_iov, address, cookie, flags)            \
	dat_extension_op((DAT_EP_HANDLE)(ep), DAT_IB_UD_SEND_OP, (DAT_COUNT)(num_segments), \
			 (DAT_LMR_TRIPLET *)(local_iov), (DAT_IB_ADDR_HANDLE *)(address),   \
			 (cookie), (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_post_recv_ud dat_ep_post_recv

/* Release what a datagram handshake left behind: its state, and the address handle. */
#define dat_ib_ud_cm_free(ep, context) \
	dat_extension_op((DAT_EP_HANDLE)(ep), DAT_IB_UD_CM_FREE_OP, (context))
#define dat_ib_ud_ah_free(ep, address) \
	dat_extension_op((DAT_EP_HANDLE)(ep), DAT_IB_UD_AH_FREE_OP, (DAT_IB_ADDR_HANDLE *)(address))

/* Reads an adapter's attributes by name. The handle is good only for dat_ib_close_query. */
#define dat_ib_open_query(name, ia, ia_mask, ia_attr, provider_mask, provider_attr)         \
	dat_extension_op(DAT_HANDLE_NULL, DAT_IB_OPEN_QUERY_OP, (DAT_NAME_PTR)(name),       \
			 (DAT_IA_HANDLE *)(ia), (DAT_IA_ATTR_MASK)(ia_mask),                \
			 (DAT_IA_ATTR *)(ia_attr), (DAT_PROVIDER_ATTR_MASK)(provider_mask), \
			 (DAT_PROVIDER_ATTR *)(provider_attr))
#define dat_ib_close_query(ia) dat_extension_op((DAT_IA_HANDLE)(ia), DAT_IB_CLOSE_QUERY_OP)

/* Counters, of an adapter, an endpoint or an EVD. The last name of each list selects them all. */

typedef enum dat_ia_counters {
	DCNT_IA_PZ_CREATE = 0,
	DCNT_IA_PZ_FREE = 1,
	DCNT_IA_LMR_CREATE = 2,
	DCNT_IA_LMR_FREE = 3,
	DCNT_IA_RMR_CREATE = 4,
	DCNT_IA_RMR_FREE = 5,
	DCNT_IA_PSP_CREATE = 6,
	DCNT_IA_PSP_CREATE_ANY = 7,
	DCNT_IA_PSP_FREE = 8,
	DCNT_IA_RSP_CREATE = 9,
	DCNT_IA_RSP_FREE = 10,
	DCNT_IA_EVD_CREATE = 11,
	DCNT_IA_EVD_FREE = 12,
	DCNT_IA_EP_CREATE = 13,
	DCNT_IA_EP_FREE = 14,
	DCNT_IA_SRQ_CREATE = 15,
	DCNT_IA_SRQ_FREE = 16,
	DCNT_IA_SP_CR = 17,
	DCNT_IA_SP_CR_ACCEPTED = 18,
	DCNT_IA_SP_CR_REJECTED = 19,
	DCNT_IA_MEM_ALLOC = 20,
	DCNT_IA_MEM_ALLOC_DATA = 21,
	DCNT_IA_MEM_FREE = 22,
	DCNT_IA_ASYNC_ERROR = 23,
	DCNT_IA_ASYNC_QP_ERROR = 24,
	DCNT_IA_ASYNC_CQ_ERROR = 25,
	DCNT_IA_CM_LISTEN = 26,
	DCNT_IA_CM_REQ_TX = 27,
	DCNT_IA_CM_REQ_RX = 28,
	DCNT_IA_CM_REP_TX = 29,
	DCNT_IA_CM_REP_RX = 30,
	DCNT_IA_CM_RTU_TX = 31,
	DCNT_IA_CM_RTU_RX = 32,
	DCNT_IA_CM_USER_REJ_TX = 33,
	DCNT_IA_CM_USER_REJ_RX = 34,
	DCNT_IA_CM_ACTIVE_EST = 35,
	DCNT_IA_CM_PASSIVE_EST = 36,
	DCNT_IA_CM_AH_REQ_TX = 37,
	DCNT_IA_CM_AH_REQ_RX = 38,
	DCNT_IA_CM_AH_RESOLVED = 39,
	DCNT_IA_CM_DREQ_TX = 40,
	DCNT_IA_CM_DREQ_RX = 41,
	DCNT_IA_CM_DREP_TX = 42,
	DCNT_IA_CM_DREP_RX = 43,
	DCNT_IA_CM_MRA_TX = 44,
	DCNT_IA_CM_MRA_RX = 45,
	DCNT_IA_CM_REQ_FULLQ_POLL = 46,
	DCNT_IA_CM_ERR = 47,
	DCNT_IA_CM_ERR_REQ_FULLQ = 48,
	DCNT_IA_CM_ERR_REQ_DUP = 49,
	DCNT_IA_CM_ERR_REQ_RETRY = 50,
	DCNT_IA_CM_ERR_REP_DUP = 51,
	DCNT_IA_CM_ERR_REP_RETRY = 52,
	DCNT_IA_CM_ERR_RTU_DUP = 53,
	DCNT_IA_CM_ERR_RTU_RETRY = 54,
	DCNT_IA_CM_ERR_REFUSED = 55,
	DCNT_IA_CM_ERR_RESET = 56,
	DCNT_IA_CM_ERR_TIMEOUT = 57,
	DCNT_IA_CM_ERR_REJ_TX = 58,
	DCNT_IA_CM_ERR_REJ_RX = 59,
	DCNT_IA_CM_ERR_DREQ_DUP = 60,
	DCNT_IA_CM_ERR_DREQ_RETRY = 61,
	DCNT_IA_CM_ERR_DREP_DUP = 62,
	DCNT_IA_CM_ERR_DREP_RETRY = 63,
	DCNT_IA_CM_ERR_MRA_DUP = 64,
	DCNT_IA_CM_ERR_MRA_RETRY = 65,
	DCNT_IA_CM_ERR_UNEXPECTED = 66,
	DCNT_IA_LNK_ERR_RCV = 67,
	DCNT_IA_LNK_ERR_RCV_REM_PHYS = 68,
	DCNT_IA_LNK_ERR_RCV_CONSTRAINT = 69,
	DCNT_IA_LNK_ERR_XMT_DISCARDS = 70,
	DCNT_IA_LNK_ERR_XMT_CONTRAINT = 71,
	DCNT_IA_LNK_ERR_INTEGRITY = 72,
	DCNT_IA_LNK_ERR_EXC_BUF_OVERRUN = 73,
	DCNT_IA_LNK_WARN_RCV_SW_RELAY = 74,
	DCNT_IA_LNK_WARN_XMT_WAIT = 75,
	DCNT_IA_DIAG_ERR_RQ_RAE = 76,
	DCNT_IA_DIAG_ERR_RQ_OOS = 77,
	DCNT_IA_DIAG_ERR_RQ_RIRE = 78,
	DCNT_IA_DIAG_ERR_RQ_UDSDPRD = 79,
	DCNT_IA_DIAG_ERR_SQ_RAE = 80,
	DCNT_IA_DIAG_ERR_SQ_OOS = 81,
	DCNT_IA_DIAG_ERR_SQ_RIRE = 82,
	DCNT_IA_DIAG_ERR_SQ_RREE = 83,
	DCNT_IA_DIAG_ERR_SQ_TREE = 84,
	DCNT_IA_ALL_COUNTERS = 85
} DAT_IA_COUNTERS;

typedef enum dat_ep_counters {
	DCNT_EP_CONNECT = 0,
	DCNT_EP_DISCONNECT = 1,
	DCNT_EP_POST_SEND = 2,
	DCNT_EP_POST_SEND_DATA = 3,
	DCNT_EP_POST_SEND_UD = 4,
	DCNT_EP_POST_SEND_UD_DATA = 5,
	DCNT_EP_POST_RECV = 6,
	DCNT_EP_POST_RECV_DATA = 7,
	DCNT_EP_POST_WRITE = 8,
	DCNT_EP_POST_WRITE_DATA = 9,
	DCNT_EP_POST_WRITE_IMM = 10,
	DCNT_EP_POST_WRITE_IMM_DATA = 11,
	DCNT_EP_POST_READ = 12,
	DCNT_EP_POST_READ_DATA = 13,
	DCNT_EP_POST_CMP_SWAP = 14,
	DCNT_EP_POST_FETCH_ADD = 15,
	DCNT_EP_RECV = 16,
	DCNT_EP_RECV_DATA = 17,
	DCNT_EP_RECV_UD = 18,
	DCNT_EP_RECV_UD_DATA = 19,
	DCNT_EP_RECV_IMM = 20,
	DCNT_EP_RECV_IMM_DATA = 21,
	DCNT_EP_RECV_RDMA_IMM = 22,
	DCNT_EP_RECV_RDMA_IMM_DATA = 23,
	DCNT_EP_ALL_COUNTERS = 24
} DAT_EP_COUNTERS;

typedef enum dat_evd_counters {
	DCNT_EVD_WAIT = 0,
	DCNT_EVD_WAIT_BLOCKED = 1,
	DCNT_EVD_WAIT_NOTIFY = 2,
	DCNT_EVD_DEQUEUE = 3,
	DCNT_EVD_DEQUEUE_FOUND = 4,
	DCNT_EVD_DEQUEUE_NOT_FOUND = 5,
	DCNT_EVD_DEQUEUE_POLL = 6,
	DCNT_EVD_DEQUEUE_POLL_FOUND = 7,
	DCNT_EVD_CONN_CALLBACK = 8,
	DCNT_EVD_DTO_CALLBACK = 9,
	DCNT_EVD_ALL_COUNTERS = 10
} DAT_EVD_COUNTERS;

/* The groups of an adapter's counters that can be started and stopped. */
typedef enum dat_ia_counter_type {
	DCNT_IA_CM = 0,
	DCNT_IA_LNK = 1,
	DCNT_IA_DIAG = 2
} DAT_IA_COUNTER_TYPE;

/* Counter n is stored in values[n], even when it is asked for alone. */
#define dat_ib_query_counters(handle, counter, values, reset)                            \
	dat_extension_op((DAT_HANDLE)(handle), DAT_IB_QUERY_COUNTERS_OP, (int)(counter), \
			 (DAT_UINT64 *)(values), (int)(reset))
#define dat_ib_print_counters(handle, counter, reset)                                    \
	dat_extension_op((DAT_HANDLE)(handle), DAT_IB_PRINT_COUNTERS_OP, (int)(counter), \
			 (int)(reset))
#define dat_ib_start_counter(ia, type) \
	dat_extension_op((DAT_HANDLE)(ia), DAT_IB_START_COUNTERS_OP, (DAT_IA_COUNTER_TYPE)(type))
#define dat_ib_stop_counter(ia, type) \
	dat_extension_op((DAT_HANDLE)(ia), DAT_IB_STOP_COUNTERS_OP, (DAT_IA_COUNTER_TYPE)(type))

#define DAT_QUERY_COUNTERS_OP DAT_IB_QUERY_COUNTERS_OP
#define DAT_PRINT_COUNTERS_OP DAT_IB_PRINT_COUNTERS_OP
#define dat_query_counters dat_ib_query_counters
#define dat_print_counters dat_ib_print_counters

/*
 * Collectives, for providers that offload them; dapl-ng's do not. Each follows the MPI operation
 * of its name and ends with a DAT_IB_COLLECTIVE_EVENT that carries `context`, a DAT_CONTEXT.
 */

typedef DAT_HANDLE DAT_IB_COLLECTIVE_HANDLE;
typedef void *DAT_IB_COLLECTIVE_MEMBER;
typedef unsigned int DAT_IB_COLLECTIVE_RANK;
typedef unsigned int DAT_IB_COLLECTIVE_ID;

typedef enum dat_ib_collective_data_type {
	DAT_IB_COLLECTIVE_TYPE_INT8 = 0,
	DAT_IB_COLLECTIVE_TYPE_UINT8 = 1,
	DAT_IB_COLLECTIVE_TYPE_INT16 = 2,
	DAT_IB_COLLECTIVE_TYPE_UINT16 = 3,
	DAT_IB_COLLECTIVE_TYPE_INT32 = 4,
	DAT_IB_COLLECTIVE_TYPE_UINT32 = 5,
	DAT_IB_COLLECTIVE_TYPE_INT64 = 6,
	DAT_IB_COLLECTIVE_TYPE_UINT64 = 7,
	DAT_IB_COLLECTIVE_TYPE_FLOAT = 8,
	DAT_IB_COLLECTIVE_TYPE_DOUBLE = 9,
	DAT_IB_COLLECTIVE_TYPE_LONG_DOUBLE = 10,
	DAT_IB_COLLECTIVE_TYPE_SHORT_INT = 11,
	DAT_IB_COLLECTIVE_TYPE_2INT = 12,
	DAT_IB_COLLECTIVE_TYPE_FLOAT_INT = 13,
	DAT_IB_COLLECTIVE_TYPE_LONG_INT = 14,
	DAT_IB_COLLECTIVE_TYPE_DOUBLE_INT = 15
} DAT_IB_COLLECTIVE_DATA_TYPE;

typedef enum dat_ib_collective_reduce_data_op {
	DAT_IB_COLLECTIVE_REDUCE_OP_MAX = 0,
	DAT_IB_COLLECTIVE_REDUCE_OP_MIN = 1,
	DAT_IB_COLLECTIVE_REDUCE_OP_SUM = 2,
	DAT_IB_COLLECTIVE_REDUCE_OP_PROD = 3,
	DAT_IB_COLLECTIVE_REDUCE_OP_LAND = 4,
	DAT_IB_COLLECTIVE_REDUCE_OP_BAND = 5,
	DAT_IB_COLLECTIVE_REDUCE_OP_LOR = 6,
	DAT_IB_COLLECTIVE_REDUCE_OP_BOR = 7,
	DAT_IB_COLLECTIVE_REDUCE_OP_LXOR = 8,
	DAT_IB_COLLECTIVE_REDUCE_OP_BXOR = 9,
	DAT_IB_COLLECTIVE_REDUCE_OP_MAXLOC = 10,
	DAT_IB_COLLECTIVE_REDUCE_OP_MINLOC = 11
} DAT_IB_COLLECTIVE_REDUCE_DATA_OP;

/* How a group's ranks are spread within this host, and over the hosts. */
typedef struct dat_ib_collective_group {
	int local_size;
	int local_rank;
	int *local_ranks;
	int external_size;
	int external_rank;
	int *external_ranks;
	int *intranode_table;
	int *internode_table;
	int is_comm_world;
} DAT_IB_COLLECTIVE_GROUP;

#define dat_ib_collective_create_member(ia, progress, member, member_size)         \
	dat_extension_op((DAT_IA_HANDLE)(ia), DAT_IB_COLLECTIVE_CREATE_MEMBER_OP,  \
			 (void *)(progress), (DAT_IB_COLLECTIVE_MEMBER *)(member), \
			 (DAT_UINT32 *)(member_size))
#define dat_ib_collective_free_member(ia, member)                               \
	dat_extension_op((DAT_IA_HANDLE)(ia), DAT_IB_COLLECTIVE_FREE_MEMBER_OP, \
			 (DAT_IB_COLLECTIVE_MEMBER)(member))
#define dat_ib_collective_create_group(members, size, self, id, layout, evd, pz, context) \
	dat_extension_op((DAT_EVD_HANDLE)(evd), DAT_IB_COLLECTIVE_CREATE_GROUP_OP,        \
			 (DAT_IB_COLLECTIVE_MEMBER *)(members), (DAT_COUNT)(size),        \
			 (DAT_IB_COLLECTIVE_RANK)(self), (DAT_IB_COLLECTIVE_ID)(id),      \
			 (DAT_IB_COLLECTIVE_GROUP *)(layout), (DAT_PZ_HANDLE)(pz), (context))
#define dat_ib_collective_free_group(group) \
	dat_extension_op((DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_FREE_GROUP_OP)
#define dat_ib_collective_set_clock(group, time, context)                                   \
	dat_extension_op((DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_SET_CLOCK_OP, \
			 (time), (context))
#define dat_ib_collective_read_clock(group, time) \
	dat_extension_op((DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_READ_CLOCK_OP, (time))
#define dat_ib_collective_barrier(group, context, flags)                                  \
	dat_extension_op((DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_BARRIER_OP, \
			 (context), (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_collective_broadcast(group, buffer, size, root, context, flags)                   \
	dat_extension_op((DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_BROADCAST_OP,      \
			 (DAT_PVOID)(buffer), (DAT_COUNT)(size), (DAT_IB_COLLECTIVE_RANK)(root), \
			 (context), (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_collective_scatter(group, send_buffer, send_size, recv_buffer, recv_size, root, \
				  context, flags)                                              \
	dat_extension_op((DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_SCATTER_OP,      \
			 (DAT_PVOID)(send_buffer), (DAT_COUNT)(send_size),                     \
			 (DAT_PVOID)(recv_buffer), (DAT_COUNT)(recv_size),                     \
			 (DAT_IB_COLLECTIVE_RANK)(root), (context), (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_collective_scatterv(group, send_buffers, send_sizes, send_offsets, recv_buffer, \
				   recv_size, root, context, flags)                            \
	dat_extension_op((DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_SCATTERV_OP,     \
			 (DAT_PVOID *)(send_buffers), (DAT_COUNT *)(send_sizes),               \
			 (DAT_COUNT *)(send_offsets), (DAT_PVOID)(recv_buffer),                \
			 (DAT_COUNT)(recv_size), (DAT_IB_COLLECTIVE_RANK)(root), (context),    \
			 (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_collective_gather(group, send_buffer, send_size, recv_buffer, recv_size, root, \
				 context, flags)                                              \
	dat_extension_op((DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_GATHER_OP,      \
			 (DAT_PVOID)(send_buffer), (DAT_COUNT)(send_size),                    \
			 (DAT_PVOID)(recv_buffer), (DAT_COUNT)(recv_size),                    \
			 (DAT_IB_COLLECTIVE_RANK)(root), (context), (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_collective_gatherv(group, send_buffer, send_size, recv_buffers, recv_sizes,       \
				  recv_offsets, root, context, flags)                            \
	dat_extension_op((DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_GATHERV_OP,        \
			 (DAT_PVOID)(send_buffer), (DAT_COUNT)(send_size),                       \
			 (DAT_PVOID *)(recv_buffers), (DAT_COUNT *)(recv_sizes),                 \
			 (DAT_COUNT *)(recv_offsets), (DAT_IB_COLLECTIVE_RANK)(root), (context), \
			 (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_collective_allgather(group, send_buffer, send_size, recv_buffer, recv_size,  \
				    context, flags)                                         \
	dat_extension_op((DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_ALLGATHER_OP, \
			 (DAT_PVOID)(send_buffer), (DAT_COUNT)(send_size),                  \
			 (DAT_PVOID)(recv_buffer), (DAT_COUNT)(recv_size), (context),       \
			 (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_collective_allgatherv(group, send_buffer, send_size, recv_buffers, recv_sizes, \
				     recv_offsets, context, flags)                            \
	dat_extension_op((DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_ALLGATHERV_OP,  \
			 (DAT_PVOID)(send_buffer), (DAT_COUNT)(send_size),                    \
			 (DAT_PVOID *)(recv_buffers), (DAT_COUNT *)(recv_sizes),              \
			 (DAT_COUNT *)(recv_offsets), (context), (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_collective_alltoall(group, send_buffer, send_size, recv_buffer, recv_size, context, \
				   flags)                                                          \
	dat_extension_op((DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_ALLTOALL_OP,         \
			 (DAT_PVOID)(send_buffer), (DAT_COUNT)(send_size),                         \
			 (DAT_PVOID)(recv_buffer), (DAT_COUNT)(recv_size), (context),              \
			 (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_collective_alltoallv(group, send_buffers, send_sizes, send_offsets, recv_buffers, \
				    recv_sizes, recv_offsets, context, flags)                    \
	dat_extension_op((DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_ALLTOALLV_OP,      \
			 (DAT_PVOID *)(send_buffers), (DAT_COUNT *)(send_sizes),                 \
			 (DAT_COUNT *)(send_offsets), (DAT_PVOID *)(recv_buffers),               \
			 (DAT_COUNT *)(recv_sizes), (DAT_COUNT *)(recv_offsets), (context),      \
			 (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_collective_reduce(group, send_buffer, send_size, recv_buffer, recv_size, op, type, \
				 root, context, flags)                                            \
	dat_extension_op((DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_REDUCE_OP,          \
			 (DAT_PVOID)(send_buffer), (DAT_COUNT)(send_size),                        \
			 (DAT_PVOID)(recv_buffer), (DAT_COUNT)(recv_size),                        \
			 (DAT_IB_COLLECTIVE_REDUCE_DATA_OP)(op),                                  \
			 (DAT_IB_COLLECTIVE_DATA_TYPE)(type), (DAT_IB_COLLECTIVE_RANK)(root),     \
			 (context), (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_collective_allreduce(group, send_buffer, send_size, recv_buffer, recv_size, op, \
				    type, context, flags)                                      \
	dat_extension_op(                                                                      \
		(DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_ALLREDUCE_OP,             \
		(DAT_PVOID)(send_buffer), (DAT_COUNT)(send_size), (DAT_PVOID)(recv_buffer),    \
		(DAT_COUNT)(recv_size), (DAT_IB_COLLECTIVE_REDUCE_DATA_OP)(op),                \
		(DAT_IB_COLLECTIVE_DATA_TYPE)(type), (context), (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_collective_reduce_scatter(group, send_buffer, send_size, recv_buffer, recv_sizes, \
					 op, type, context, flags)                               \
	dat_extension_op(                                                                        \
		(DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_REDUCE_SCATTER_OP,          \
		(DAT_PVOID)(send_buffer), (DAT_COUNT)(send_size), (DAT_PVOID)(recv_buffer),      \
		(DAT_COUNT *)(recv_sizes), (DAT_IB_COLLECTIVE_REDUCE_DATA_OP)(op),               \
		(DAT_IB_COLLECTIVE_DATA_TYPE)(type), (context), (DAT_COMPLETION_FLAGS)(flags))
#define dat_ib_collective_scan(group, send_buffer, send_size, recv_buffer, recv_size, op, type, \
			       context, flags)                                                  \
	dat_extension_op(                                                                       \
		(DAT_IB_COLLECTIVE_HANDLE)(group), DAT_IB_COLLECTIVE_SCAN_OP,                   \
		(DAT_PVOID)(send_buffer), (DAT_COUNT)(send_size), (DAT_PVOID)(recv_buffer),     \
		(DAT_COUNT)(recv_size), (DAT_IB_COLLECTIVE_REDUCE_DATA_OP)(op),                 \
		(DAT_IB_COLLECTIVE_DATA_TYPE)(type), (context), (DAT_COMPLETION_FLAGS)(flags))

#ifdef __cplusplus
}
#endif

#endif
