/*
 * The types, events and calls that the user and kernel forms of DAT 1.2 share.
 * Programs include dat/udat.h, which adds the rest.
 *
 *   IA   interface adapter: one opened port, which owns every other object
 *   PZ   protection zone: an endpoint reaches only the memory of its own zone
 *   LMR  local memory region: registered memory
 *   RMR  remote memory region: a window on an LMR that can be moved or withdrawn
 *   EVD  event dispatcher: a queue of events
 *   CNO  consumer notification object: one wait for several EVDs
 *   EP   endpoint: one end of a connection
 *   SRQ  shared receive queue: receive buffers for several endpoints
 *   PSP, RSP  public and reserved service points: listeners
 *   CR   connection request
 *   DTO  data transfer operation: a send, receive, RDMA read or RDMA write
 *
 * A query takes a mask of the fields wanted, and may fill in more.
 */
#ifndef DAT1_DAT_H
#define DAT1_DAT_H

#include <dat/dat_error.h>
#include <dat/dat_platform_specific.h>
#include <dat/udat_config.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Basic types */

typedef enum dat_boolean {
	DAT_FALSE = 0,
	DAT_TRUE = 1
} DAT_BOOLEAN;

/* The size of a name buffer, with its terminating null. */
#define DAT_NAME_MAX_LENGTH 256
typedef char *DAT_NAME_PTR;

typedef struct dat_named_attr {
	const char *name;
	const char *value;
} DAT_NAMED_ATTR;

/* A value that the library keeps for the program and hands back unchanged. */
typedef union dat_context {
	DAT_PVOID as_ptr;
	DAT_UINT64 as_64;
	DAT_UVERYLONG as_index;
} DAT_CONTEXT;

typedef DAT_CONTEXT DAT_DTO_COOKIE;
typedef DAT_CONTEXT DAT_RMR_COOKIE;

/* In microseconds. */
typedef DAT_UINT32 DAT_TIMEOUT;
#define DAT_TIMEOUT_INFINITE ((DAT_TIMEOUT)0xffffffffU)

/* What a query reports for a count that the adapter cannot tell. */
#define DAT_VALUE_UNKNOWN ((DAT_COUNT)-2)

typedef DAT_SOCK_ADDR *DAT_IA_ADDRESS_PTR;

/* A connection qualifier is to an adapter what a port is to a host. */
typedef DAT_UINT64 DAT_CONN_QUAL;
typedef DAT_UINT64 DAT_PORT_QUAL;

/* Handles */

typedef DAT_PVOID DAT_HANDLE;
typedef DAT_HANDLE DAT_CR_HANDLE;
typedef DAT_HANDLE DAT_EP_HANDLE;
typedef DAT_HANDLE DAT_EVD_HANDLE;
typedef DAT_HANDLE DAT_IA_HANDLE;
typedef DAT_HANDLE DAT_LMR_HANDLE;
typedef DAT_HANDLE DAT_PSP_HANDLE;
typedef DAT_HANDLE DAT_PZ_HANDLE;
typedef DAT_HANDLE DAT_RMR_HANDLE;
typedef DAT_HANDLE DAT_RSP_HANDLE;
typedef DAT_HANDLE DAT_SRQ_HANDLE;

#define DAT_HANDLE_NULL ((DAT_HANDLE)0)

typedef enum dat_handle_type {
	DAT_HANDLE_TYPE_CR = 0,
	DAT_HANDLE_TYPE_EP = 1,
	DAT_HANDLE_TYPE_EVD = 2,
	DAT_HANDLE_TYPE_IA = 3,
	DAT_HANDLE_TYPE_LMR = 4,
	DAT_HANDLE_TYPE_PSP = 5,
	DAT_HANDLE_TYPE_PZ = 6,
	DAT_HANDLE_TYPE_RMR = 7,
	DAT_HANDLE_TYPE_RSP = 8,
	DAT_HANDLE_TYPE_CNO = 9,
	DAT_HANDLE_TYPE_SRQ = 10
} DAT_HANDLE_TYPE;

/* Every object holds one context for the program. It starts as null. */
DAT_RETURN dat_set_consumer_context(DAT_HANDLE handle, DAT_CONTEXT context);
DAT_RETURN dat_get_consumer_context(DAT_HANDLE handle, DAT_CONTEXT *context);
DAT_RETURN dat_get_handle_type(DAT_HANDLE handle, DAT_HANDLE_TYPE *type);

/* Names the type and the subtype of a return code. The strings are static. */
DAT_RETURN dat_strerror(DAT_RETURN value, const char **major_message, const char **minor_message);

/* Adapters */

/* An adapter's name, and the API that it offers. Those of DAT 2.0 are offered as 1.2 too. */
typedef struct dat_provider_info {
	char ia_name[DAT_NAME_MAX_LENGTH];
	DAT_UINT32 dapl_version_major;
	DAT_UINT32 dapl_version_minor;
	DAT_BOOLEAN is_thread_safe;
} DAT_PROVIDER_INFO;

/*
 * Fills the records that `list` points to, up to `max_to_return` of them. With a maximum of 0
 * it gives DAT_INVALID_PARAMETER and the number of adapters.
 */
DAT_RETURN dat_registry_list_providers(DAT_COUNT max_to_return, DAT_COUNT *entries_returned,
				       DAT_PROVIDER_INFO **list);

/* dat_ia_open takes the first to share another open's asynchronous EVD, and returns the second. */
#define DAT_EVD_ASYNC_EXISTS ((DAT_EVD_HANDLE)1)
#define DAT_EVD_OUT_OF_SCOPE ((DAT_EVD_HANDLE)2)

/*
 * Opens an adapter by name. Set *async_evd to DAT_HANDLE_NULL first: the adapter then makes an
 * EVD for its errors, at least `async_evd_qlen` long, and destroys it on close.
 */
#define dat_ia_open(name, async_evd_qlen, async_evd, ia)                             \
	dat_ia_openv((name), (async_evd_qlen), (async_evd), (ia), DAT_VERSION_MAJOR, \
		     DAT_VERSION_MINOR, DAT_THREADSAFE)

DAT_RETURN dat_ia_openv(DAT_NAME_PTR name, DAT_COUNT async_evd_qlen, DAT_EVD_HANDLE *async_evd,
			DAT_IA_HANDLE *ia, DAT_UINT32 major, DAT_UINT32 minor,
			DAT_BOOLEAN thread_safe);

typedef enum dat_close_flags {
	DAT_CLOSE_ABRUPT_FLAG = 0x00,
	DAT_CLOSE_GRACEFUL_FLAG = 0x01
} DAT_CLOSE_FLAGS;

#define DAT_CLOSE_DEFAULT DAT_CLOSE_ABRUPT_FLAG

/*
 * An abrupt close destroys all that the adapter owns. A graceful one gives DAT_INVALID_STATE,
 * and changes nothing, while objects remain.
 */
DAT_RETURN dat_ia_close(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags);

typedef DAT_UINT64 DAT_VLEN;
typedef DAT_UINT64 DAT_VADDR;

/* An adapter's identity and limits. Its pointers stay valid while the adapter is open. */
typedef struct dat_ia_attr {
	char adapter_name[DAT_NAME_MAX_LENGTH];
	char vendor_name[DAT_NAME_MAX_LENGTH];
	DAT_UINT32 hardware_version_major;
	DAT_UINT32 hardware_version_minor;
	DAT_UINT32 firmware_version_major;
	DAT_UINT32 firmware_version_minor;
	DAT_IA_ADDRESS_PTR ia_address_ptr; /* what peers connect to */
	DAT_COUNT max_eps;
	DAT_COUNT max_dto_per_ep; /* in each direction */
	DAT_COUNT max_rdma_read_per_ep_in;
	DAT_COUNT max_rdma_read_per_ep_out;
	DAT_COUNT max_evds;
	DAT_COUNT max_evd_qlen;
	DAT_COUNT max_iov_segments_per_dto;
	DAT_COUNT max_lmrs;
	DAT_VLEN max_lmr_block_size;
	DAT_VADDR max_lmr_virtual_address;
	DAT_COUNT max_pzs;
	DAT_VLEN max_message_size;
	DAT_VLEN max_rdma_size;
	DAT_COUNT max_rmrs;
	DAT_VADDR max_rmr_target_address;
	DAT_COUNT max_srqs;
	DAT_COUNT max_ep_per_srq;
	DAT_COUNT max_recv_per_srq;
	DAT_COUNT max_iov_segments_per_rdma_read;
	DAT_COUNT max_iov_segments_per_rdma_write;
	DAT_COUNT max_rdma_read_in;
	DAT_COUNT max_rdma_read_out;
	DAT_BOOLEAN max_rdma_read_per_ep_in_guaranteed;
	DAT_BOOLEAN max_rdma_read_per_ep_out_guaranteed;
	DAT_COUNT num_transport_attr;
	DAT_NAMED_ATTR *transport_attr;
	DAT_COUNT num_vendor_attr;
	DAT_NAMED_ATTR *vendor_attr;
} DAT_IA_ATTR;

/* Older names of fields. The first also serves for DAT_EP_ATTR. */
#define max_mtu_size max_message_size
#define max_rdma_read_per_ep max_rdma_read_per_ep_in

typedef DAT_UINT64 DAT_IA_ATTR_MASK;

#define DAT_IA_FIELD_NONE 0x0000000000ULL
#define DAT_IA_FIELD_IA_ADAPTER_NAME 0x0000000001ULL
#define DAT_IA_FIELD_IA_VENDOR_NAME 0x0000000002ULL
#define DAT_IA_FIELD_IA_HARDWARE_MAJOR_VERSION 0x0000000004ULL
#define DAT_IA_FIELD_IA_HARDWARE_MINOR_VERSION 0x0000000008ULL
#define DAT_IA_FIELD_IA_FIRMWARE_MAJOR_VERSION 0x0000000010ULL
#define DAT_IA_FIELD_IA_FIRMWARE_MINOR_VERSION 0x0000000020ULL
#define DAT_IA_FIELD_IA_ADDRESS_PTR 0x0000000040ULL
#define DAT_IA_FIELD_IA_MAX_EPS 0x0000000080ULL
#define DAT_IA_FIELD_IA_MAX_DTO_PER_EP 0x0000000100ULL
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_PER_EP_IN 0x0000000200ULL
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_PER_EP_OUT 0x0000000400ULL
#define DAT_IA_FIELD_IA_MAX_EVDS 0x0000000800ULL
#define DAT_IA_FIELD_IA_MAX_EVD_QLEN 0x0000001000ULL
#define DAT_IA_FIELD_IA_MAX_IOV_SEGMENTS_PER_DTO 0x0000002000ULL
#define DAT_IA_FIELD_IA_MAX_LMRS 0x0000004000ULL
#define DAT_IA_FIELD_IA_MAX_LMR_BLOCK_SIZE 0x0000008000ULL
#define DAT_IA_FIELD_IA_MAX_LMR_VIRTUAL_ADDRESS 0x0000010000ULL
#define DAT_IA_FIELD_IA_MAX_PZS 0x0000020000ULL
#define DAT_IA_FIELD_IA_MAX_MESSAGE_SIZE 0x0000040000ULL
#define DAT_IA_FIELD_IA_MAX_MTU_SIZE 0x0000040000ULL
#define DAT_IA_FIELD_IA_MAX_RDMA_SIZE 0x0000080000ULL
#define DAT_IA_FIELD_IA_MAX_RMRS 0x0000100000ULL
#define DAT_IA_FIELD_IA_MAX_RMR_TARGET_ADDRESS 0x0000200000ULL
#define DAT_IA_FIELD_IA_MAX_SRQS 0x0000400000ULL
#define DAT_IA_FIELD_IA_MAX_EP_PER_SRQ 0x0000800000ULL
#define DAT_IA_FIELD_IA_MAX_RECV_PER_SRQ 0x0001000000ULL
#define DAT_IA_FIELD_IA_MAX_IOV_SEGMENTS_PER_RDMA_READ 0x0002000000ULL
#define DAT_IA_FIELD_IA_MAX_IOV_SEGMENTS_PER_RDMA_WRITE 0x0004000000ULL
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_IN 0x0008000000ULL
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_OUT 0x0010000000ULL
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_PER_EP_IN_GUARANTEED 0x0020000000ULL
#define DAT_IA_FIELD_IA_MAX_RDMA_READ_PER_EP_OUT_GUARANTEED 0x0040000000ULL
#define DAT_IA_FIELD_IA_NUM_TRANSPORT_ATTR 0x0080000000ULL
#define DAT_IA_FIELD_IA_TRANSPORT_ATTR 0x0100000000ULL
#define DAT_IA_FIELD_IA_NUM_VENDOR_ATTR 0x0200000000ULL
#define DAT_IA_FIELD_IA_VENDOR_ATTR 0x0400000000ULL
#define DAT_IA_FIELD_ALL 0x07ffffffffULL
#define DAT_IA_ALL DAT_IA_FIELD_ALL

/* Who may change a segment list after the post returns. */
typedef enum dat_iov_ownership {
	DAT_IOV_CONSUMER = 0,       /* the program, at once */
	DAT_IOV_PROVIDER_NOMOD = 1, /* nobody, until the completion */
	DAT_IOV_PROVIDER_MOD = 2    /* the provider, until the completion */
} DAT_IOV_OWNERSHIP;

/* Whether a PSP makes the endpoint for each request. */
typedef enum dat_ep_creator_for_psp {
	DAT_PSP_CREATES_EP_NEVER = 0,
	DAT_PSP_CREATES_EP_IFASKED = 1,
	DAT_PSP_CREATES_EP_ALWAYS = 2
} DAT_EP_CREATOR_FOR_PSP;

/* The structure and its mask bits are in udat.h. */
typedef struct dat_provider_attr DAT_PROVIDER_ATTR;
typedef DAT_UINT64 DAT_PROVIDER_ATTR_MASK;

/* `async_evd` may be null, and so may an attribute pointer whose mask is 0. */
DAT_RETURN dat_ia_query(DAT_IA_HANDLE ia, DAT_EVD_HANDLE *async_evd, DAT_IA_ATTR_MASK ia_mask,
			DAT_IA_ATTR *ia_attr, DAT_PROVIDER_ATTR_MASK provider_mask,
			DAT_PROVIDER_ATTR *provider_attr);

/* Protection zones */

typedef struct dat_pz_param {
	DAT_IA_HANDLE ia_handle;
} DAT_PZ_PARAM;

typedef enum dat_pz_param_mask {
	DAT_PZ_FIELD_IA_HANDLE = 0x01,
	DAT_PZ_FIELD_ALL = 0x01
} DAT_PZ_PARAM_MASK;

DAT_RETURN dat_pz_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE *pz);
DAT_RETURN dat_pz_query(DAT_PZ_HANDLE pz, DAT_PZ_PARAM_MASK mask, DAT_PZ_PARAM *param);

/* Gives DAT_INVALID_STATE while another object is in the zone. */
DAT_RETURN dat_pz_free(DAT_PZ_HANDLE pz);

/* Memory. dat_lmr_create is in udat.h. */

/* The keys by which local operations and peers name registered memory. */
typedef DAT_UINT32 DAT_LMR_CONTEXT;
typedef DAT_UINT32 DAT_RMR_CONTEXT;

/* A segment of local memory. One of 4 GiB or more gives DAT_LENGTH_ERROR. */
typedef struct dat_lmr_triplet {
	DAT_LMR_CONTEXT lmr_context;
	DAT_UINT32 pad; /* ignored */
	DAT_VADDR virtual_address;
	DAT_VLEN segment_length;
} DAT_LMR_TRIPLET;

/* A segment of the peer's memory. */
typedef struct dat_rmr_triplet {
	DAT_RMR_CONTEXT rmr_context;
	DAT_UINT32 pad; /* ignored */
	DAT_VADDR target_address;
	DAT_VLEN segment_length;
} DAT_RMR_TRIPLET;

typedef enum dat_mem_priv_flags {
	DAT_MEM_PRIV_NONE_FLAG = 0x00,
	DAT_MEM_PRIV_LOCAL_READ_FLAG = 0x01,
	DAT_MEM_PRIV_REMOTE_READ_FLAG = 0x02,
	DAT_MEM_PRIV_LOCAL_WRITE_FLAG = 0x10,
	DAT_MEM_PRIV_REMOTE_WRITE_FLAG = 0x20,
	DAT_MEM_PRIV_ALL_FLAG = 0x33
} DAT_MEM_PRIV_FLAGS;

#define DAT_MEM_PRIV_READ_FLAG (DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_REMOTE_READ_FLAG)
#define DAT_MEM_PRIV_WRITE_FLAG (DAT_MEM_PRIV_LOCAL_WRITE_FLAG | DAT_MEM_PRIV_REMOTE_WRITE_FLAG)

/* After this returns the memory is never touched. Gives DAT_INVALID_STATE while an RMR is bound. */
DAT_RETURN dat_lmr_free(DAT_LMR_HANDLE lmr);

/* Make memory coherent before a peer reads it, or after a peer wrote it, if lmr_sync_req is set. */
DAT_RETURN dat_lmr_sync_rdma_read(DAT_IA_HANDLE ia, const DAT_LMR_TRIPLET *segments,
				  DAT_VLEN num_segments);
DAT_RETURN dat_lmr_sync_rdma_write(DAT_IA_HANDLE ia, const DAT_LMR_TRIPLET *segments,
				   DAT_VLEN num_segments);

/* Flags for a posted operation, and an endpoint's notification modes. */
typedef enum dat_completion_flags {
	DAT_COMPLETION_DEFAULT_FLAG = 0x00,
	DAT_COMPLETION_SUPPRESS_FLAG = 0x01,       /* no event on success */
	DAT_COMPLETION_SOLICITED_WAIT_FLAG = 0x02, /* notify the receiver */
	DAT_COMPLETION_UNSIGNALLED_FLAG = 0x04,    /* need not wake a waiter */
	DAT_COMPLETION_BARRIER_FENCE_FLAG = 0x08,  /* start after earlier reads end */
	DAT_COMPLETION_EVD_THRESHOLD_FLAG = 0x10   /* endpoint attribute only */
} DAT_COMPLETION_FLAGS;

typedef struct dat_rmr_param {
	DAT_IA_HANDLE ia_handle;
	DAT_PZ_HANDLE pz_handle;
	DAT_LMR_TRIPLET lmr_triplet;
	DAT_MEM_PRIV_FLAGS mem_priv;
	DAT_RMR_CONTEXT rmr_context;
} DAT_RMR_PARAM;

typedef enum dat_rmr_param_mask {
	DAT_RMR_FIELD_IA_HANDLE = 0x01,
	DAT_RMR_FIELD_PZ_HANDLE = 0x02,
	DAT_RMR_FIELD_LMR_TRIPLET = 0x04,
	DAT_RMR_FIELD_MEM_PRIV = 0x08,
	DAT_RMR_FIELD_RMR_CONTEXT = 0x10,
	DAT_RMR_FIELD_ALL = 0x1f
} DAT_RMR_PARAM_MASK;

/* Makes an unbound window, for any connection of the zone. */
DAT_RETURN dat_rmr_create(DAT_PZ_HANDLE pz, DAT_RMR_HANDLE *rmr);
DAT_RETURN dat_rmr_query(DAT_RMR_HANDLE rmr, DAT_RMR_PARAM_MASK mask, DAT_RMR_PARAM *param);

/*
 * Posts a request on `ep` that moves the window to `segment`; a length of 0 unbinds it. The new
 * context may be sent at once, and the old one stops working.
 */
DAT_RETURN dat_rmr_bind(DAT_RMR_HANDLE rmr, const DAT_LMR_TRIPLET *segment,
			DAT_MEM_PRIV_FLAGS privileges, DAT_EP_HANDLE ep, DAT_RMR_COOKIE cookie,
			DAT_COMPLETION_FLAGS flags, DAT_RMR_CONTEXT *context);
DAT_RETURN dat_rmr_free(DAT_RMR_HANDLE rmr);

/* Events. dat_evd_create and dat_evd_wait are in udat.h. */

/* The kinds of event that an EVD takes. */
typedef enum dat_evd_flags {
	DAT_EVD_SOFTWARE_FLAG = 0x001,
	DAT_EVD_CR_FLAG = 0x010,
	DAT_EVD_DTO_FLAG = 0x020,
	DAT_EVD_CONNECTION_FLAG = 0x040,
	DAT_EVD_RMR_BIND_FLAG = 0x080,
	DAT_EVD_ASYNC_FLAG = 0x100,
	DAT_EVD_DEFAULT_FLAG = 0x1f0 /* all but software events */
} DAT_EVD_FLAGS;

typedef enum dat_event_number {
	DAT_DTO_COMPLETION_EVENT = 0x00001,
	DAT_RMR_BIND_COMPLETION_EVENT = 0x01001,
	DAT_CONNECTION_REQUEST_EVENT = 0x02001,
	DAT_CONNECTION_EVENT_ESTABLISHED = 0x04001,
	DAT_CONNECTION_EVENT_PEER_REJECTED = 0x04002,           /* by dat_cr_reject */
	DAT_CONNECTION_EVENT_NON_PEER_REJECTED = 0x04003,       /* no listener, or no room */
	DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR = 0x04004, /* the caller gave up */
	DAT_CONNECTION_EVENT_DISCONNECTED = 0x04005,
	DAT_CONNECTION_EVENT_BROKEN = 0x04006,
	DAT_CONNECTION_EVENT_TIMED_OUT = 0x04007,
	DAT_CONNECTION_EVENT_UNREACHABLE = 0x04008,
	DAT_ASYNC_ERROR_EVD_OVERFLOW = 0x08001,
	DAT_ASYNC_ERROR_IA_CATASTROPHIC = 0x08002,
	DAT_ASYNC_ERROR_EP_BROKEN = 0x08003,
	DAT_ASYNC_ERROR_TIMED_OUT = 0x08004,
	DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR = 0x08005,
	DAT_SOFTWARE_EVENT = 0x10001
} DAT_EVENT_NUMBER;

typedef enum dat_dto_completion_status {
	DAT_DTO_SUCCESS = 0,
	DAT_DTO_ERR_FLUSHED = 1,      /* the connection ended first */
	DAT_DTO_ERR_LOCAL_LENGTH = 2, /* the message did not fit */
	DAT_DTO_ERR_LOCAL_EP = 3,
	DAT_DTO_ERR_LOCAL_PROTECTION = 4, /* bad local context, range or right */
	DAT_DTO_ERR_BAD_RESPONSE = 5,
	DAT_DTO_ERR_REMOTE_ACCESS = 6, /* bad remote context, range or right */
	DAT_DTO_ERR_REMOTE_RESPONDER = 7,
	DAT_DTO_ERR_TRANSPORT = 8,
	DAT_DTO_ERR_RECEIVER_NOT_READY = 9,
	DAT_DTO_ERR_PARTIAL_PACKET = 10,
	DAT_RMR_OPERATION_FAILED = 11
} DAT_DTO_COMPLETION_STATUS;

#define DAT_DTO_FAILURE DAT_DTO_ERR_FLUSHED
#define DAT_DTO_LENGTH_ERROR DAT_DTO_ERR_LOCAL_LENGTH
#define DAT_RMR_BIND_SUCCESS DAT_DTO_SUCCESS
#define DAT_RMR_BIND_FAILURE DAT_DTO_ERR_FLUSHED

typedef struct dat_dto_completion_event_data {
	DAT_EP_HANDLE ep_handle;
	DAT_DTO_COOKIE user_cookie;
	DAT_DTO_COMPLETION_STATUS status;
	DAT_VLEN transfered_length; /* in bytes; valid on success */
} DAT_DTO_COMPLETION_EVENT_DATA;

typedef struct dat_rmr_bind_completion_event_data {
	DAT_RMR_HANDLE rmr_handle;
	DAT_RMR_COOKIE user_cookie;
	DAT_DTO_COMPLETION_STATUS status;
} DAT_RMR_BIND_COMPLETION_EVENT_DATA;

typedef union dat_sp_handle {
	DAT_RSP_HANDLE rsp_handle;
	DAT_PSP_HANDLE psp_handle;
} DAT_SP_HANDLE;

typedef struct dat_cr_arrival_event_data {
	DAT_SP_HANDLE sp_handle;
	DAT_IA_ADDRESS_PTR local_ia_address_ptr;
	DAT_CONN_QUAL conn_qual;
	DAT_CR_HANDLE cr_handle;
} DAT_CR_ARRIVAL_EVENT_DATA;

/*
 * The private data is that of the peer's accept. It lasts until the endpoint is reset or freed,
 * and the wire may have padded it with zeroes.
 */
typedef struct dat_connection_event_data {
	DAT_EP_HANDLE ep_handle;
	DAT_COUNT private_data_size;
	DAT_PVOID private_data;
} DAT_CONNECTION_EVENT_DATA;

/* The kind of `dat_handle` says which of the lists below `reason` comes from. */
typedef struct dat_asynch_error_event_data {
	DAT_HANDLE dat_handle;
	DAT_COUNT reason;
} DAT_ASYNCH_ERROR_EVENT_DATA;

typedef enum ia_async_error_reason {
	DAT_IA_CATASTROPHIC_ERROR = 0,
	DAT_IA_OTHER_ERROR = 1
} DAT_IA_ASYNC_ERROR_REASON;

typedef enum ep_async_error_reason {
	DAT_EP_TRANSFER_TO_ERROR = 0,
	DAT_EP_OTHER_ERROR = 1,
	DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT = 2
} DAT_EP_ASYNC_ERROR_REASON;

typedef enum evd_async_error_reason {
	DAT_EVD_OVERFLOW_ERROR = 0,
	DAT_EVD_OTHER_ERROR = 1
} DAT_EVD_ASYNC_ERROR_REASON;

typedef enum srq_async_error_reason {
	DAT_SRQ_TRANSFER_TO_ERROR = 0,
	DAT_SRQ_OTHER_ERROR = 1,
	DAT_SRQ_LOW_WATERMARK_EVENT = 2
} DAT_SRQ_ASYNC_ERROR_REASON;

typedef enum lmr_async_error_reason {
	DAT_LMR_OTHER_ERROR = 0
} DAT_LMR_ASYNC_ERROR_REASON;

typedef enum rmr_async_error_reason {
	DAT_RMR_OTHER_ERROR = 0
} DAT_RMR_ASYNC_ERROR_REASON;

typedef enum pz_async_error_reason {
	DAT_PZ_OTHER_ERROR = 0
} DAT_PZ_ASYNC_ERROR_REASON;

typedef struct dat_software_event_data {
	DAT_PVOID pointer;
} DAT_SOFTWARE_EVENT_DATA;

typedef union dat_event_data {
	DAT_DTO_COMPLETION_EVENT_DATA dto_completion_event_data;
	DAT_RMR_BIND_COMPLETION_EVENT_DATA rmr_completion_event_data;
	DAT_CR_ARRIVAL_EVENT_DATA cr_arrival_event_data;
	DAT_CONNECTION_EVENT_DATA connect_event_data;
	DAT_ASYNCH_ERROR_EVENT_DATA asynch_error_event_data;
	DAT_SOFTWARE_EVENT_DATA software_event_data;
} DAT_EVENT_DATA;

typedef struct dat_event {
	DAT_EVENT_NUMBER event_number; /* selects the member of event_data */
	DAT_EVD_HANDLE evd_handle;
	DAT_EVENT_DATA event_data;
} DAT_EVENT;

/* Takes the oldest event, or gives DAT_QUEUE_EMPTY. It never blocks. */
DAT_RETURN dat_evd_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event);

/* Queues a DAT_SOFTWARE_EVENT, or gives DAT_QUEUE_FULL. */
DAT_RETURN dat_evd_post_se(DAT_EVD_HANDLE evd, const DAT_EVENT *event);

/* Changes the length of the queue and keeps its events. */
DAT_RETURN dat_evd_resize(DAT_EVD_HANDLE evd, DAT_COUNT qlen);

/* Drops the queued events. Gives DAT_INVALID_STATE while an endpoint or a listener feeds it. */
DAT_RETURN dat_evd_free(DAT_EVD_HANDLE evd);

/* Endpoints */

typedef enum dat_service_type {
	DAT_SERVICE_TYPE_RC = 0 /* reliable connection */
} DAT_SERVICE_TYPE;

typedef enum dat_qos {
	DAT_QOS_BEST_EFFORT = 0x00,
	DAT_QOS_HIGH_THROUGHPUT = 0x01,
	DAT_QOS_LOW_LATENCY = 0x02,
	DAT_QOS_ECONOMY = 0x04,
	DAT_QOS_PREMIUM = 0x08
} DAT_QOS;

/* What an endpoint must be able to do. Depths and segment counts may be rounded up. */
typedef struct dat_ep_attr {
	DAT_SERVICE_TYPE service_type;
	DAT_VLEN max_message_size;
	DAT_VLEN max_rdma_size;
	DAT_QOS qos;
	DAT_COMPLETION_FLAGS recv_completion_flags;
	DAT_COMPLETION_FLAGS request_completion_flags;
	DAT_COUNT max_recv_dtos;    /* receives outstanding */
	DAT_COUNT max_request_dtos; /* sends, reads, writes and binds outstanding */
	DAT_COUNT max_recv_iov;
	DAT_COUNT max_request_iov;
	DAT_COUNT max_rdma_read_in;  /* the peer's reads served at once */
	DAT_COUNT max_rdma_read_out; /* keep within the peer's max_rdma_read_in */
	DAT_COUNT srq_soft_hw;       /* see dat_ep_set_watermark */
	DAT_COUNT max_rdma_read_iov;
	DAT_COUNT max_rdma_write_iov;
	DAT_COUNT ep_transport_specific_count;
	DAT_NAMED_ATTR *ep_transport_specific;
	DAT_COUNT ep_provider_specific_count;
	DAT_NAMED_ATTR *ep_provider_specific;
} DAT_EP_ATTR;

typedef enum dat_ep_state {
	DAT_EP_STATE_UNCONNECTED = 0,
	DAT_EP_STATE_UNCONFIGURED_UNCONNECTED = 1,
	DAT_EP_STATE_RESERVED = 2,
	DAT_EP_STATE_UNCONFIGURED_RESERVED = 3,
	DAT_EP_STATE_PASSIVE_CONNECTION_PENDING = 4,
	DAT_EP_STATE_UNCONFIGURED_PASSIVE = 5,
	DAT_EP_STATE_ACTIVE_CONNECTION_PENDING = 6,
	DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING = 7,
	DAT_EP_STATE_UNCONFIGURED_TENTATIVE = 8,
	DAT_EP_STATE_CONNECTED = 9,
	DAT_EP_STATE_DISCONNECT_PENDING = 10,
	DAT_EP_STATE_DISCONNECTED = 11,
	DAT_EP_STATE_COMPLETION_PENDING = 12
} DAT_EP_STATE;

#define DAT_EP_STATE_ERROR DAT_EP_STATE_DISCONNECTED

typedef struct dat_ep_param {
	DAT_IA_HANDLE ia_handle;
	DAT_EP_STATE ep_state;
	DAT_IA_ADDRESS_PTR local_ia_address_ptr;
	DAT_PORT_QUAL local_port_qual;
	DAT_IA_ADDRESS_PTR remote_ia_address_ptr;
	DAT_PORT_QUAL remote_port_qual;
	DAT_PZ_HANDLE pz_handle;
	DAT_EVD_HANDLE recv_evd_handle;
	DAT_EVD_HANDLE request_evd_handle;
	DAT_EVD_HANDLE connect_evd_handle;
	DAT_SRQ_HANDLE srq_handle;
	DAT_EP_ATTR ep_attr;
} DAT_EP_PARAM;

typedef DAT_UINT64 DAT_EP_PARAM_MASK;

#define DAT_EP_FIELD_IA_HANDLE 0x00000001ULL
#define DAT_EP_FIELD_EP_STATE 0x00000002ULL
#define DAT_EP_FIELD_LOCAL_IA_ADDRESS_PTR 0x00000004ULL
#define DAT_EP_FIELD_LOCAL_PORT_QUAL 0x00000008ULL
#define DAT_EP_FIELD_REMOTE_IA_ADDRESS_PTR 0x00000010ULL
#define DAT_EP_FIELD_REMOTE_PORT_QUAL 0x00000020ULL
#define DAT_EP_FIELD_PZ_HANDLE 0x00000040ULL
#define DAT_EP_FIELD_RECV_EVD_HANDLE 0x00000080ULL
#define DAT_EP_FIELD_REQUEST_EVD_HANDLE 0x00000100ULL
#define DAT_EP_FIELD_CONNECT_EVD_HANDLE 0x00000200ULL
#define DAT_EP_FIELD_SRQ_HANDLE 0x00000400ULL
#define DAT_EP_FIELD_EP_ATTR_SERVICE_TYPE 0x00001000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_MESSAGE_SIZE 0x00002000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_SIZE 0x00004000ULL
#define DAT_EP_FIELD_EP_ATTR_QOS 0x00008000ULL
#define DAT_EP_FIELD_EP_ATTR_RECV_COMPLETION_FLAGS 0x00010000ULL
#define DAT_EP_FIELD_EP_ATTR_REQUEST_COMPLETION_FLAGS 0x00020000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS 0x00040000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS 0x00080000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV 0x00100000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_IOV 0x00200000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IN 0x00400000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_OUT 0x00800000ULL
#define DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW 0x01000000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_IOV 0x02000000ULL
#define DAT_EP_FIELD_EP_ATTR_MAX_RDMA_WRITE_IOV 0x04000000ULL
#define DAT_EP_FIELD_EP_ATTR_NUM_TRANSPORT_ATTR 0x08000000ULL
#define DAT_EP_FIELD_EP_ATTR_TRANSPORT_SPECIFIC_ATTR 0x10000000ULL
#define DAT_EP_FIELD_EP_ATTR_NUM_PROVIDER_ATTR 0x20000000ULL
#define DAT_EP_FIELD_EP_ATTR_PROVIDER_SPECIFIC_ATTR 0x40000000ULL
#define DAT_EP_FIELD_EP_ATTR_ALL 0x7ffff000ULL
#define DAT_EP_FIELD_ALL 0x7ffff7ffULL

/* A null EVD discards that kind of event. Null attributes select the adapter's defaults. */
DAT_RETURN dat_ep_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE recv_evd,
			 DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
			 const DAT_EP_ATTR *attr, DAT_EP_HANDLE *ep);

/* The same, with receives taken from `srq`. The attributes are required. */
DAT_RETURN dat_ep_create_with_srq(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE recv_evd,
				  DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
				  DAT_SRQ_HANDLE srq, const DAT_EP_ATTR *attr, DAT_EP_HANDLE *ep);
DAT_RETURN dat_ep_query(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, DAT_EP_PARAM *param);

/* Changes the masked fields of an endpoint that has not yet connected or accepted. */
DAT_RETURN dat_ep_modify(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *param);

/* Despite their names, the last two outputs count the operations outstanding: 0 means idle. */
DAT_RETURN dat_ep_get_status(DAT_EP_HANDLE ep, DAT_EP_STATE *state, DAT_BOOLEAN *recv_idle,
			     DAT_BOOLEAN *request_idle);

/* Makes a disconnected endpoint ready to connect or accept again. */
DAT_RETURN dat_ep_reset(DAT_EP_HANDLE ep);

/* Ends the connection, if there is one, as an abrupt disconnect does. */
DAT_RETURN dat_ep_free(DAT_EP_HANDLE ep);

/* Connecting */

typedef enum dat_connect_flags {
	DAT_CONNECT_DEFAULT_FLAG = 0x00,
	DAT_CONNECT_MULTIPATH_FLAG = 0x01
} DAT_CONNECT_FLAGS;

/*
 * Starts to connect, and returns. The outcome is one event on the endpoint's connect EVD. The
 * address and the private data are copied; max_private_data_size limits the latter.
 */
DAT_RETURN dat_ep_connect(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR remote_address,
			  DAT_CONN_QUAL remote_qual, DAT_TIMEOUT timeout,
			  DAT_COUNT private_data_size, DAT_PVOID private_data, DAT_QOS qos,
			  DAT_CONNECT_FLAGS flags);

/* The same, to the address and qualifier that the connected endpoint `dup_ep` used. */
DAT_RETURN dat_ep_dup_connect(DAT_EP_HANDLE ep, DAT_EP_HANDLE dup_ep, DAT_TIMEOUT timeout,
			      DAT_COUNT private_data_size, DAT_PVOID private_data, DAT_QOS qos);

/*
 * A graceful disconnect lets outstanding requests finish first. Whatever remains completes with
 * DAT_DTO_ERR_FLUSHED, and each side gets one DAT_CONNECTION_EVENT_DISCONNECTED.
 */
DAT_RETURN dat_ep_disconnect(DAT_EP_HANDLE ep, DAT_CLOSE_FLAGS flags);

/*
 * Listening. Each request arrives as a DAT_CONNECTION_REQUEST_EVENT, and the length of the EVD
 * is the backlog. Freeing a listener leaves its connections and announced requests alone.
 */

typedef enum dat_psp_flags {
	DAT_PSP_CONSUMER_FLAG = 0x00, /* the program brings an endpoint to each accept */
	DAT_PSP_PROVIDER_FLAG = 0x01  /* each request comes with a new endpoint */
} DAT_PSP_FLAGS;

typedef struct dat_psp_param {
	DAT_IA_HANDLE ia_handle;
	DAT_CONN_QUAL conn_qual;
	DAT_EVD_HANDLE evd_handle;
	DAT_PSP_FLAGS psp_flags;
} DAT_PSP_PARAM;

typedef enum dat_psp_param_mask {
	DAT_PSP_FIELD_IA_HANDLE = 0x01,
	DAT_PSP_FIELD_CONN_QUAL = 0x02,
	DAT_PSP_FIELD_EVD_HANDLE = 0x04,
	DAT_PSP_FIELD_PSP_FLAGS = 0x08,
	DAT_PSP_FIELD_ALL = 0x0f
} DAT_PSP_PARAM_MASK;

/* Listen for any number of requests, on a given qualifier or on a free one. */
DAT_RETURN dat_psp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL conn_qual, DAT_EVD_HANDLE evd,
			  DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp);
DAT_RETURN dat_psp_create_any(DAT_IA_HANDLE ia, DAT_CONN_QUAL *conn_qual, DAT_EVD_HANDLE evd,
			      DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp);
DAT_RETURN dat_psp_query(DAT_PSP_HANDLE psp, DAT_PSP_PARAM_MASK mask, DAT_PSP_PARAM *param);
DAT_RETURN dat_psp_free(DAT_PSP_HANDLE psp);

typedef struct dat_rsp_param {
	DAT_IA_HANDLE ia_handle;
	DAT_CONN_QUAL conn_qual;
	DAT_EVD_HANDLE evd_handle;
	DAT_EP_HANDLE ep_handle;
} DAT_RSP_PARAM;

typedef enum dat_rsp_param_mask {
	DAT_RSP_FIELD_IA_HANDLE = 0x01,
	DAT_RSP_FIELD_CONN_QUAL = 0x02,
	DAT_RSP_FIELD_EVD_HANDLE = 0x04,
	DAT_RSP_FIELD_EP_HANDLE = 0x08,
	DAT_RSP_FIELD_ALL = 0x0f
} DAT_RSP_PARAM_MASK;

/* Listens for one request, for one endpoint. The RSP must still be freed afterwards. */
DAT_RETURN dat_rsp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL conn_qual, DAT_EP_HANDLE ep,
			  DAT_EVD_HANDLE evd, DAT_RSP_HANDLE *rsp);
DAT_RETURN dat_rsp_query(DAT_RSP_HANDLE rsp, DAT_RSP_PARAM_MASK mask, DAT_RSP_PARAM *param);
DAT_RETURN dat_rsp_free(DAT_RSP_HANDLE rsp);

/* A request and the data that it points to last until it is accepted, rejected or handed off. */
typedef struct dat_cr_param {
	DAT_IA_ADDRESS_PTR remote_ia_address_ptr;
	DAT_PORT_QUAL remote_port_qual;
	DAT_COUNT private_data_size;
	DAT_PVOID private_data;
	DAT_EP_HANDLE local_ep_handle; /* null unless the request has its own endpoint */
} DAT_CR_PARAM;

typedef enum dat_cr_param_mask {
	DAT_CR_FIELD_REMOTE_IA_ADDRESS_PTR = 0x01,
	DAT_CR_FIELD_REMOTE_PORT_QUAL = 0x02,
	DAT_CR_FIELD_PRIVATE_DATA_SIZE = 0x04,
	DAT_CR_FIELD_PRIVATE_DATA = 0x08,
	DAT_CR_FIELD_LOCAL_EP_HANDLE = 0x10,
	DAT_CR_FIELD_ALL = 0x1f
} DAT_CR_PARAM_MASK;

DAT_RETURN dat_cr_query(DAT_CR_HANDLE cr, DAT_CR_PARAM_MASK mask, DAT_CR_PARAM *param);

/* `ep` is null if the request has its own. The outcome is an event on the connect EVD. */
DAT_RETURN dat_cr_accept(DAT_CR_HANDLE cr, DAT_EP_HANDLE ep, DAT_COUNT private_data_size,
			 DAT_PVOID private_data);

/* The caller gets DAT_CONNECTION_EVENT_PEER_REJECTED. */
DAT_RETURN dat_cr_reject(DAT_CR_HANDLE cr);

/* Passes the request to another listener of the same adapter. */
DAT_RETURN dat_cr_handoff(DAT_CR_HANDLE cr, DAT_CONN_QUAL conn_qual);

/*
 * Moving data. A post never blocks: a full queue gives DAT_INSUFFICIENT_RESOURCES. The segment
 * list may be reused at once, the memory only after the completion. Each operation completes
 * once, in the order posted on its queue, with the cookie that it was given.
 */

/* Sends one message, which fills the peer's oldest receive. No segments make an empty message. */
DAT_RETURN dat_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags);

/* Offers a buffer for one message. Receives may be posted before connecting. */
DAT_RETURN dat_ep_post_recv(DAT_EP_HANDLE ep, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags);

/* Reads as many bytes of the peer's memory as the local segments hold. */
DAT_RETURN dat_ep_post_rdma_read(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				 DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				 const DAT_RMR_TRIPLET *remote_iov, DAT_COMPLETION_FLAGS flags);

/* Writes to the peer's memory. The peer gets no event, but a later send arrives after the data. */
DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				  DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				  const DAT_RMR_TRIPLET *remote_iov, DAT_COMPLETION_FLAGS flags);

/* Shared receive queues. A completion goes to the receive EVD of the endpoint that got the data. */

#define DAT_SRQ_LW_DEFAULT 0
#define DAT_WATERMARK_INFINITE ((DAT_COUNT)-1)
#define DAT_HW_DEFAULT DAT_WATERMARK_INFINITE

typedef enum dat_srq_state {
	DAT_SRQ_STATE_OPERATIONAL = 0,
	DAT_SRQ_STATE_ERROR = 1
} DAT_SRQ_STATE;

typedef struct dat_srq_attr {
	DAT_COUNT max_recv_dtos;
	DAT_COUNT max_recv_iov;
	DAT_COUNT low_watermark;
} DAT_SRQ_ATTR;

typedef struct dat_srq_param {
	DAT_IA_HANDLE ia_handle;
	DAT_SRQ_STATE srq_state;
	DAT_PZ_HANDLE pz_handle;
	DAT_COUNT max_recv_dtos;
	DAT_COUNT max_recv_iov;
	DAT_COUNT low_watermark;
	DAT_COUNT available_dto_count;   /* not yet taken by an endpoint */
	DAT_COUNT outstanding_dto_count; /* not yet dequeued by the program */
} DAT_SRQ_PARAM;

typedef enum dat_srq_param_mask {
	DAT_SRQ_FIELD_IA_HANDLE = 0x01,
	DAT_SRQ_FIELD_SRQ_STATE = 0x02,
	DAT_SRQ_FIELD_PZ_HANDLE = 0x04,
	DAT_SRQ_FIELD_MAX_RECV_DTO = 0x08,
	DAT_SRQ_FIELD_MAX_RECV_IOV = 0x10,
	DAT_SRQ_FIELD_LOW_WATERMARK = 0x20,
	DAT_SRQ_FIELD_AVAILABLE_DTO_COUNT = 0x40,
	DAT_SRQ_FIELD_OUTSTANDING_DTO_COUNT = 0x80,
	DAT_SRQ_FIELD_ALL = 0xff
} DAT_SRQ_PARAM_MASK;

DAT_RETURN dat_srq_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_SRQ_ATTR *attr,
			  DAT_SRQ_HANDLE *srq);
DAT_RETURN dat_srq_query(DAT_SRQ_HANDLE srq, DAT_SRQ_PARAM_MASK mask, DAT_SRQ_PARAM *param);
DAT_RETURN dat_srq_post_recv(DAT_SRQ_HANDLE srq, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov,
			     DAT_DTO_COOKIE cookie);

/* Changes the depth and keeps the posted buffers. */
DAT_RETURN dat_srq_resize(DAT_SRQ_HANDLE srq, DAT_COUNT max_recv_dtos);

/* Asks for one asynchronous event when fewer than `low_watermark` buffers are available. */
DAT_RETURN dat_srq_set_lw(DAT_SRQ_HANDLE srq, DAT_COUNT low_watermark);

/* Gives DAT_INVALID_STATE while an endpoint uses the queue. */
DAT_RETURN dat_srq_free(DAT_SRQ_HANDLE srq);

/* How many buffers the endpoint holds unfinished, and how many message numbers they span. */
DAT_RETURN dat_ep_recv_query(DAT_EP_HANDLE ep, DAT_COUNT *nbufs_allocated,
			     DAT_COUNT *bufs_alloc_span);

/*
 * Holding more buffers than the soft mark raises one event. Holding more than the hard mark breaks
 * the connection.
 */
DAT_RETURN dat_ep_set_watermark(DAT_EP_HANDLE ep, DAT_COUNT soft_high_watermark,
				DAT_COUNT hard_high_watermark);

#ifdef __cplusplus
}
#endif

#endif
