/*
 * The user-level DAT 1.2 API (uDAPL). Include this file and link with -ldat.
 * dat.h has the objects' names, and the calls that are not particular to user space.
 *
 * This API is a layer over DAT 2.0, which new programs should use: see dat2/udat.h.
 * One source file can include only one of the two.
 */
#ifndef DAT1_UDAT_H
#define DAT1_UDAT_H

#include <dat/dat.h>
#include <dat/udat_vendor_specific.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Registering memory */

typedef enum dat_mem_type {
	DAT_MEM_TYPE_VIRTUAL = 0,       /* a range of this process */
	DAT_MEM_TYPE_LMR = 1,           /* the memory of another LMR */
	DAT_MEM_TYPE_SHARED_VIRTUAL = 2 /* a range that processes share */
} DAT_MEM_TYPE;

/* Identifies shared memory. It is 40 bytes, not a string. */
#define DAT_LMR_COOKIE_SIZE 40
typedef char (*DAT_LMR_COOKIE)[DAT_LMR_COOKIE_SIZE];

typedef struct dat_shared_memory {
	DAT_PVOID virtual_address;
	DAT_LMR_COOKIE shared_memory_id;
} DAT_SHARED_MEMORY;

/* The DAT_MEM_TYPE selects the member. */
typedef union dat_region_description {
	DAT_PVOID for_va;
	DAT_LMR_HANDLE for_lmr_handle;
	DAT_SHARED_MEMORY for_shared_memory;
} DAT_REGION_DESCRIPTION;

typedef struct dat_lmr_param {
	DAT_IA_HANDLE ia_handle;
	DAT_MEM_TYPE mem_type;
	DAT_REGION_DESCRIPTION region_desc;
	DAT_VLEN length;
	DAT_PZ_HANDLE pz_handle;
	DAT_MEM_PRIV_FLAGS mem_priv;
	DAT_LMR_CONTEXT lmr_context;
	DAT_RMR_CONTEXT rmr_context;
	DAT_VLEN registered_size;
	DAT_VADDR registered_address;
} DAT_LMR_PARAM;

typedef enum dat_lmr_param_mask {
	DAT_LMR_FIELD_IA_HANDLE = 0x001,
	DAT_LMR_FIELD_MEM_TYPE = 0x002,
	DAT_LMR_FIELD_REGION_DESC = 0x004,
	DAT_LMR_FIELD_LENGTH = 0x008,
	DAT_LMR_FIELD_PZ_HANDLE = 0x010,
	DAT_LMR_FIELD_MEM_PRIV = 0x020,
	DAT_LMR_FIELD_LMR_CONTEXT = 0x040,
	DAT_LMR_FIELD_RMR_CONTEXT = 0x080,
	DAT_LMR_FIELD_REGISTERED_SIZE = 0x100,
	DAT_LMR_FIELD_REGISTERED_ADDRESS = 0x200,
	DAT_LMR_FIELD_ALL = 0x3ff
} DAT_LMR_PARAM_MASK;

/*
 * Registers memory. Local segments name it by `lmr_context`, and peers by `rmr_context` with the
 * remote rights given here. Every output but `lmr` may be null.
 */
DAT_RETURN dat_lmr_create(DAT_IA_HANDLE ia, DAT_MEM_TYPE mem_type, DAT_REGION_DESCRIPTION region,
			  DAT_VLEN length, DAT_PZ_HANDLE pz, DAT_MEM_PRIV_FLAGS privileges,
			  DAT_LMR_HANDLE *lmr, DAT_LMR_CONTEXT *lmr_context,
			  DAT_RMR_CONTEXT *rmr_context, DAT_VLEN *registered_size,
			  DAT_VADDR *registered_address);
DAT_RETURN dat_lmr_query(DAT_LMR_HANDLE lmr, DAT_LMR_PARAM_MASK mask, DAT_LMR_PARAM *param);

/* Notification objects. An event triggers the CNO if its EVD is enabled and has no waiter. */

typedef DAT_HANDLE DAT_CNO_HANDLE;

typedef void (*DAT_AGENT_FUNC)(DAT_PVOID instance_data, DAT_EVD_HANDLE evd);

/* A function that the next trigger calls. dat_cno_modify_agent arms it again. */
typedef struct dat_os_wait_proxy_agent {
	DAT_PVOID instance_data;
	DAT_AGENT_FUNC proxy_agent_func;
} DAT_OS_WAIT_PROXY_AGENT;

#define DAT_OS_WAIT_PROXY_AGENT_NULL (__extension__(DAT_OS_WAIT_PROXY_AGENT){ NULL, NULL })

typedef struct dat_cno_param {
	DAT_IA_HANDLE ia_handle;
	DAT_OS_WAIT_PROXY_AGENT agent;
} DAT_CNO_PARAM;

typedef enum dat_cno_param_mask {
	DAT_CNO_FIELD_IA_HANDLE = 0x01,
	DAT_CNO_FIELD_AGENT = 0x02,
	DAT_CNO_FIELD_ALL = 0x03
} DAT_CNO_PARAM_MASK;

DAT_RETURN dat_cno_create(DAT_IA_HANDLE ia, DAT_OS_WAIT_PROXY_AGENT agent, DAT_CNO_HANDLE *cno);

DAT_RETURN dat_cno_modify_agent(DAT_CNO_HANDLE cno, DAT_OS_WAIT_PROXY_AGENT agent);
DAT_RETURN dat_cno_query(DAT_CNO_HANDLE cno, DAT_CNO_PARAM_MASK mask, DAT_CNO_PARAM *param);

/*
 * Waits for a trigger and clears it. The EVD is only a hint, so drain them all; it is null if
 * the last one was freed. A timeout gives DAT_QUEUE_EMPTY, and a close of the adapter DAT_ABORT.
 */
DAT_RETURN dat_cno_wait(DAT_CNO_HANDLE cno, DAT_TIMEOUT timeout, DAT_EVD_HANDLE *evd);

/* Gives DAT_INVALID_STATE while an EVD feeds the CNO or a thread waits on it. */
DAT_RETURN dat_cno_free(DAT_CNO_HANDLE cno);

/* Event dispatchers */

typedef enum dat_evd_state {
	DAT_EVD_STATE_ENABLED = 0x01,
	DAT_EVD_STATE_DISABLED = 0x02,
	DAT_EVD_STATE_WAITABLE = 0x04,
	DAT_EVD_STATE_UNWAITABLE = 0x08,
	DAT_EVD_STATE_CONFIG_NOTIFY = 0x10,
	DAT_EVD_STATE_CONFIG_SOLICITED = 0x20,
	DAT_EVD_STATE_CONFIG_THRESHOLD = 0x30
} DAT_EVD_STATE;

typedef struct dat_evd_param {
	DAT_IA_HANDLE ia_handle;
	DAT_COUNT evd_qlen;
	DAT_EVD_STATE evd_state; /* enabled or disabled, with waitable or unwaitable */
	DAT_CNO_HANDLE cno_handle;
	DAT_EVD_FLAGS evd_flags;
} DAT_EVD_PARAM;

typedef enum dat_evd_param_mask {
	DAT_EVD_FIELD_IA_HANDLE = 0x01,
	DAT_EVD_FIELD_EVD_QLEN = 0x02,
	DAT_EVD_FIELD_EVD_STATE = 0x04,
	DAT_EVD_FIELD_CNO = 0x08,
	DAT_EVD_FIELD_EVD_FLAGS = 0x10,
	DAT_EVD_FIELD_ALL = 0x1f
} DAT_EVD_PARAM_MASK;

/* Makes a queue for at least `min_qlen` events, enabled and waitable. `cno` may be null. */
DAT_RETURN dat_evd_create(DAT_IA_HANDLE ia, DAT_COUNT min_qlen, DAT_CNO_HANDLE cno,
			  DAT_EVD_FLAGS flags, DAT_EVD_HANDLE *evd);
DAT_RETURN dat_evd_query(DAT_EVD_HANDLE evd, DAT_EVD_PARAM_MASK mask, DAT_EVD_PARAM *param);

/*
 * Waits until `threshold` events are queued, takes the oldest, and says how many remain. On
 * DAT_TIMEOUT_EXPIRED it takes none. One thread may wait at a time.
 */
DAT_RETURN dat_evd_wait(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold,
			DAT_EVENT *event, DAT_COUNT *nmore);

/* While an EVD is unwaitable, every wait on it ends with DAT_INVALID_STATE. Events still queue. */
DAT_RETURN dat_evd_set_unwaitable(DAT_EVD_HANDLE evd);
DAT_RETURN dat_evd_clear_unwaitable(DAT_EVD_HANDLE evd);

/* Choose which CNO the EVD triggers (null for none), and whether it does. */
DAT_RETURN dat_evd_modify_cno(DAT_EVD_HANDLE evd, DAT_CNO_HANDLE cno);
DAT_RETURN dat_evd_enable(DAT_EVD_HANDLE evd);
DAT_RETURN dat_evd_disable(DAT_EVD_HANDLE evd);

/* What a provider offers; see dat_ia_query. */

typedef enum dat_pz_support {
	DAT_PZ_UNIQUE = 0,
	DAT_PZ_SHAREABLE = 1
} DAT_PZ_SUPPORT;

struct dat_provider_attr {
	char provider_name[DAT_NAME_MAX_LENGTH];
	DAT_UINT32 provider_version_major;
	DAT_UINT32 provider_version_minor;
	DAT_UINT32 dapl_version_major;
	DAT_UINT32 dapl_version_minor;
	DAT_MEM_TYPE lmr_mem_types_supported;
	DAT_IOV_OWNERSHIP iov_ownership_on_return;
	DAT_QOS dat_qos_supported;
	DAT_COMPLETION_FLAGS completion_flags_supported;
	DAT_BOOLEAN is_thread_safe;
	DAT_COUNT max_private_data_size; /* in bytes */
	DAT_BOOLEAN supports_multipath;
	DAT_EP_CREATOR_FOR_PSP ep_creator;
	DAT_PZ_SUPPORT pz_support;
	DAT_UINT32 optimal_buffer_alignment;
	/* Which kinds may share an EVD: software, CR, DTO, connection, RMR bind, asynchronous. */
	DAT_BOOLEAN evd_stream_merging_supported[6][6];
	DAT_BOOLEAN srq_supported;
	DAT_COUNT srq_watermarks_supported;
	DAT_BOOLEAN srq_ep_pz_difference_supported;
	DAT_COUNT srq_info_supported;
	DAT_COUNT ep_recv_info_supported;
	DAT_BOOLEAN lmr_sync_req;
	DAT_BOOLEAN dto_async_return_guaranteed;
	DAT_BOOLEAN rdma_write_for_rdma_read_req; /* a read's local buffer needs remote write */
	DAT_COUNT num_provider_specific_attr;
	DAT_NAMED_ATTR *provider_specific_attr;
};

#define DAT_PROVIDER_FIELD_NONE 0x00000000ULL
#define DAT_PROVIDER_FIELD_PROVIDER_NAME 0x00000001ULL
#define DAT_PROVIDER_FIELD_PROVIDER_VERSION_MAJOR 0x00000002ULL
#define DAT_PROVIDER_FIELD_PROVIDER_VERSION_MINOR 0x00000004ULL
#define DAT_PROVIDER_FIELD_DAPL_VERSION_MAJOR 0x00000008ULL
#define DAT_PROVIDER_FIELD_DAPL_VERSION_MINOR 0x00000010ULL
#define DAT_PROVIDER_FIELD_LMR_MEM_TYPE_SUPPORTED 0x00000020ULL
#define DAT_PROVIDER_FIELD_IOV_OWNERSHIP 0x00000040ULL
#define DAT_PROVIDER_FIELD_DAT_QOS_SUPPORTED 0x00000080ULL
#define DAT_PROVIDER_FIELD_COMPLETION_FLAGS_SUPPORTED 0x00000100ULL
#define DAT_PROVIDER_FIELD_IS_THREAD_SAFE 0x00000200ULL
#define DAT_PROVIDER_FIELD_MAX_PRIVATE_DATA_SIZE 0x00000400ULL
#define DAT_PROVIDER_FIELD_SUPPORTS_MULTIPATH 0x00000800ULL
#define DAT_PROVIDER_FIELD_EP_CREATOR 0x00001000ULL
#define DAT_PROVIDER_FIELD_PZ_SUPPORT 0x00002000ULL
#define DAT_PROVIDER_FIELD_OPTIMAL_BUFFER_ALIGNMENT 0x00004000ULL
#define DAT_PROVIDER_FIELD_EVD_STREAM_MERGING_SUPPORTED 0x00008000ULL
#define DAT_PROVIDER_FIELD_SRQ_SUPPORTED 0x00010000ULL
#define DAT_PROVIDER_FIELD_SRQ_WATERMARKS_SUPPORTED 0x00020000ULL
#define DAT_PROVIDER_FIELD_SRQ_EP_PZ_DIFFERENCE_SUPPORTED 0x00040000ULL
#define DAT_PROVIDER_FIELD_SRQ_INFO_SUPPORTED 0x00080000ULL
#define DAT_PROVIDER_FIELD_EP_RECV_INFO_SUPPORTED 0x00100000ULL
#define DAT_PROVIDER_FIELD_LMR_SYNC_REQ 0x00200000ULL
#define DAT_PROVIDER_FIELD_DTO_ASYNC_RETURN_GUARANTEED 0x00400000ULL
#define DAT_PROVIDER_FIELD_RDMA_WRITE_FOR_RDMA_READ_REQ 0x00800000ULL
#define DAT_PROVIDER_FIELD_NUM_PROVIDER_SPECIFIC_ATTR 0x01000000ULL
#define DAT_PROVIDER_FIELD_PROVIDER_SPECIFIC_ATTR 0x02000000ULL
#define DAT_PROVIDER_FIELD_ALL 0x03ffffffULL

#ifdef __cplusplus
}
#endif

#endif
