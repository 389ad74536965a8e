/* Each dispatched call: its name, the subtype of a bad first handle, and its parameters' types. */
#ifndef TEST_UNIT_DAT_DISPATCH_CALLS_H
#define TEST_UNIT_DAT_DISPATCH_CALLS_H

#define DISPATCHED_CALLS(CALL)                                                                     \
	CALL(set_consumer_context, HANDLE1, DAT_HANDLE, DAT_CONTEXT)                               \
	CALL(get_consumer_context, HANDLE1, DAT_HANDLE, DAT_CONTEXT *)                             \
	CALL(get_handle_type, HANDLE1, DAT_HANDLE, DAT_HANDLE_TYPE *)                              \
	CALL(ia_query, HANDLE_IA, DAT_IA_HANDLE, DAT_EVD_HANDLE *, DAT_IA_ATTR_MASK,               \
	     DAT_IA_ATTR *, DAT_PROVIDER_ATTR_MASK, DAT_PROVIDER_ATTR *)                           \
	CALL(pz_create, HANDLE_IA, DAT_IA_HANDLE, DAT_PZ_HANDLE *)                                 \
	CALL(pz_query, HANDLE_PZ, DAT_PZ_HANDLE, DAT_PZ_PARAM_MASK, DAT_PZ_PARAM *)                \
	CALL(pz_free, HANDLE_PZ, DAT_PZ_HANDLE)                                                    \
	CALL(lmr_free, HANDLE_LMR, DAT_LMR_HANDLE)                                                 \
	CALL(lmr_sync_rdma_read, HANDLE_IA, DAT_IA_HANDLE, const DAT_LMR_TRIPLET *, DAT_VLEN)      \
	CALL(lmr_sync_rdma_write, HANDLE_IA, DAT_IA_HANDLE, const DAT_LMR_TRIPLET *, DAT_VLEN)     \
	CALL(rmr_create, HANDLE_PZ, DAT_PZ_HANDLE, DAT_RMR_HANDLE *)                               \
	CALL(rmr_create_for_ep, HANDLE_PZ, DAT_PZ_HANDLE, DAT_RMR_HANDLE *)                        \
	CALL(rmr_query, HANDLE_RMR, DAT_RMR_HANDLE, DAT_RMR_PARAM_MASK, DAT_RMR_PARAM *)           \
	CALL(rmr_bind, HANDLE_RMR, DAT_RMR_HANDLE, DAT_LMR_HANDLE, const DAT_LMR_TRIPLET *,        \
	     DAT_MEM_PRIV_FLAGS, DAT_VA_TYPE, DAT_EP_HANDLE, DAT_RMR_COOKIE, DAT_COMPLETION_FLAGS, \
	     DAT_RMR_CONTEXT *)                                                                    \
	CALL(rmr_free, HANDLE_RMR, DAT_RMR_HANDLE)                                                 \
	CALL(evd_dequeue, HANDLE_EVD_REQUEST, DAT_EVD_HANDLE, DAT_EVENT *)                         \
	CALL(evd_post_se, HANDLE_EVD_REQUEST, DAT_EVD_HANDLE, const DAT_EVENT *)                   \
	CALL(evd_resize, HANDLE_EVD_REQUEST, DAT_EVD_HANDLE, DAT_COUNT)                            \
	CALL(evd_free, HANDLE_EVD_REQUEST, DAT_EVD_HANDLE)                                         \
	CALL(ep_create, HANDLE_IA, DAT_IA_HANDLE, DAT_PZ_HANDLE, DAT_EVD_HANDLE, DAT_EVD_HANDLE,   \
	     DAT_EVD_HANDLE, const DAT_EP_ATTR *, DAT_EP_HANDLE *)                                 \
	CALL(ep_create_with_srq, HANDLE_IA, DAT_IA_HANDLE, DAT_PZ_HANDLE, DAT_EVD_HANDLE,          \
	     DAT_EVD_HANDLE, DAT_EVD_HANDLE, DAT_SRQ_HANDLE, const DAT_EP_ATTR *, DAT_EP_HANDLE *) \
	CALL(ep_query, HANDLE_EP, DAT_EP_HANDLE, DAT_EP_PARAM_MASK, DAT_EP_PARAM *)                \
	CALL(ep_modify, HANDLE_EP, DAT_EP_HANDLE, DAT_EP_PARAM_MASK, const DAT_EP_PARAM *)         \
	CALL(ep_get_status, HANDLE_EP, DAT_EP_HANDLE, DAT_EP_STATE *, DAT_BOOLEAN *,               \
	     DAT_BOOLEAN *)                                                                        \
	CALL(ep_reset, HANDLE_EP, DAT_EP_HANDLE)                                                   \
	CALL(ep_free, HANDLE_EP, DAT_EP_HANDLE)                                                    \
	CALL(ep_connect, HANDLE_EP, DAT_EP_HANDLE, DAT_IA_ADDRESS_PTR, DAT_CONN_QUAL, DAT_TIMEOUT, \
	     DAT_COUNT, DAT_PVOID, DAT_QOS, DAT_CONNECT_FLAGS)                                     \
	CALL(ep_dup_connect, HANDLE_EP, DAT_EP_HANDLE, DAT_EP_HANDLE, DAT_TIMEOUT, DAT_COUNT,      \
	     DAT_PVOID, DAT_QOS)                                                                   \
	CALL(ep_common_connect, HANDLE_EP, DAT_EP_HANDLE, DAT_IA_ADDRESS_PTR, DAT_TIMEOUT,         \
	     DAT_COUNT, DAT_PVOID)                                                                 \
	CALL(ep_disconnect, HANDLE_EP, DAT_EP_HANDLE, DAT_CLOSE_FLAGS)                             \
	CALL(psp_create, HANDLE_IA, DAT_IA_HANDLE, DAT_CONN_QUAL, DAT_EVD_HANDLE, DAT_PSP_FLAGS,   \
	     DAT_PSP_HANDLE *)                                                                     \
	CALL(psp_create_any, HANDLE_IA, DAT_IA_HANDLE, DAT_CONN_QUAL *, DAT_EVD_HANDLE,            \
	     DAT_PSP_FLAGS, DAT_PSP_HANDLE *)                                                      \
	CALL(psp_query, HANDLE_PSP, DAT_PSP_HANDLE, DAT_PSP_PARAM_MASK, DAT_PSP_PARAM *)           \
	CALL(psp_free, HANDLE_PSP, DAT_PSP_HANDLE)                                                 \
	CALL(rsp_create, HANDLE_IA, DAT_IA_HANDLE, DAT_CONN_QUAL, DAT_EP_HANDLE, DAT_EVD_HANDLE,   \
	     DAT_RSP_HANDLE *)                                                                     \
	CALL(rsp_query, HANDLE_RSP, DAT_RSP_HANDLE, DAT_RSP_PARAM_MASK, DAT_RSP_PARAM *)           \
	CALL(rsp_free, HANDLE_RSP, DAT_RSP_HANDLE)                                                 \
	CALL(csp_create, HANDLE_IA, DAT_IA_HANDLE, DAT_COMM *, DAT_IA_ADDRESS_PTR, DAT_EVD_HANDLE, \
	     DAT_CSP_HANDLE *)                                                                     \
	CALL(csp_query, HANDLE_CSP, DAT_CSP_HANDLE, DAT_CSP_PARAM_MASK, DAT_CSP_PARAM *)           \
	CALL(csp_free, HANDLE_CSP, DAT_CSP_HANDLE)                                                 \
	CALL(cr_query, HANDLE_CR, DAT_CR_HANDLE, DAT_CR_PARAM_MASK, DAT_CR_PARAM *)                \
	CALL(cr_accept, HANDLE_CR, DAT_CR_HANDLE, DAT_EP_HANDLE, DAT_COUNT, DAT_PVOID)             \
	CALL(cr_reject, HANDLE_CR, DAT_CR_HANDLE, DAT_COUNT, DAT_PVOID)                            \
	CALL(cr_handoff, HANDLE_CR, DAT_CR_HANDLE, DAT_CONN_QUAL)                                  \
	CALL(ep_post_send, HANDLE_EP, DAT_EP_HANDLE, DAT_COUNT, DAT_LMR_TRIPLET *, DAT_DTO_COOKIE, \
	     DAT_COMPLETION_FLAGS)                                                                 \
	CALL(ep_post_send_with_invalidate, HANDLE_EP, DAT_EP_HANDLE, DAT_COUNT, DAT_LMR_TRIPLET *, \
	     DAT_DTO_COOKIE, DAT_COMPLETION_FLAGS, DAT_BOOLEAN, DAT_RMR_CONTEXT)                   \
	CALL(ep_post_recv, HANDLE_EP, DAT_EP_HANDLE, DAT_COUNT, DAT_LMR_TRIPLET *, DAT_DTO_COOKIE, \
	     DAT_COMPLETION_FLAGS)                                                                 \
	CALL(ep_post_rdma_read, HANDLE_EP, DAT_EP_HANDLE, DAT_COUNT, DAT_LMR_TRIPLET *,            \
	     DAT_DTO_COOKIE, const DAT_RMR_TRIPLET *, DAT_COMPLETION_FLAGS)                        \
	CALL(ep_post_rdma_read_to_rmr, HANDLE_EP, DAT_EP_HANDLE, const DAT_RMR_TRIPLET *,          \
	     DAT_DTO_COOKIE, const DAT_RMR_TRIPLET *, DAT_COMPLETION_FLAGS)                        \
	CALL(ep_post_rdma_write, HANDLE_EP, DAT_EP_HANDLE, DAT_COUNT, DAT_LMR_TRIPLET *,           \
	     DAT_DTO_COOKIE, const DAT_RMR_TRIPLET *, DAT_COMPLETION_FLAGS)                        \
	CALL(srq_create, HANDLE_IA, DAT_IA_HANDLE, DAT_PZ_HANDLE, DAT_SRQ_ATTR *,                  \
	     DAT_SRQ_HANDLE *)                                                                     \
	CALL(srq_query, HANDLE_SRQ, DAT_SRQ_HANDLE, DAT_SRQ_PARAM_MASK, DAT_SRQ_PARAM *)           \
	CALL(srq_post_recv, HANDLE_SRQ, DAT_SRQ_HANDLE, DAT_COUNT, DAT_LMR_TRIPLET *,              \
	     DAT_DTO_COOKIE)                                                                       \
	CALL(srq_resize, HANDLE_SRQ, DAT_SRQ_HANDLE, DAT_COUNT)                                    \
	CALL(srq_set_lw, HANDLE_SRQ, DAT_SRQ_HANDLE, DAT_COUNT)                                    \
	CALL(srq_free, HANDLE_SRQ, DAT_SRQ_HANDLE)                                                 \
	CALL(ep_recv_query, HANDLE_EP, DAT_EP_HANDLE, DAT_COUNT *, DAT_COUNT *)                    \
	CALL(ep_set_watermark, HANDLE_EP, DAT_EP_HANDLE, DAT_COUNT, DAT_COUNT)                     \
	CALL(lmr_create, HANDLE_IA, DAT_IA_HANDLE, DAT_MEM_TYPE, DAT_REGION_DESCRIPTION, DAT_VLEN, \
	     DAT_PZ_HANDLE, DAT_MEM_PRIV_FLAGS, DAT_VA_TYPE, DAT_LMR_HANDLE *, DAT_LMR_CONTEXT *,  \
	     DAT_RMR_CONTEXT *, DAT_VLEN *, DAT_VADDR *)                                           \
	CALL(lmr_query, HANDLE_LMR, DAT_LMR_HANDLE, DAT_LMR_PARAM_MASK, DAT_LMR_PARAM *)           \
	CALL(cno_create, HANDLE_IA, DAT_IA_HANDLE, DAT_OS_WAIT_PROXY_AGENT, DAT_CNO_HANDLE *)      \
	CALL(cno_fd_create, HANDLE_IA, DAT_IA_HANDLE, DAT_FD *, DAT_CNO_HANDLE *)                  \
	CALL(cno_modify_agent, HANDLE_CNO, DAT_CNO_HANDLE, DAT_OS_WAIT_PROXY_AGENT)                \
	CALL(cno_query, HANDLE_CNO, DAT_CNO_HANDLE, DAT_CNO_PARAM_MASK, DAT_CNO_PARAM *)           \
	CALL(cno_wait, HANDLE_CNO, DAT_CNO_HANDLE, DAT_TIMEOUT, DAT_EVD_HANDLE *)                  \
	CALL(cno_trigger, HANDLE_CNO, DAT_CNO_HANDLE, DAT_EVD_HANDLE *)                            \
	CALL(cno_free, HANDLE_CNO, DAT_CNO_HANDLE)                                                 \
	CALL(evd_create, HANDLE_IA, DAT_IA_HANDLE, DAT_COUNT, DAT_CNO_HANDLE, DAT_EVD_FLAGS,       \
	     DAT_EVD_HANDLE *)                                                                     \
	CALL(evd_query, HANDLE_EVD_REQUEST, DAT_EVD_HANDLE, DAT_EVD_PARAM_MASK, DAT_EVD_PARAM *)   \
	CALL(evd_wait, HANDLE_EVD_REQUEST, DAT_EVD_HANDLE, DAT_TIMEOUT, DAT_COUNT, DAT_EVENT *,    \
	     DAT_COUNT *)                                                                          \
	CALL(evd_set_unwaitable, HANDLE_EVD_REQUEST, DAT_EVD_HANDLE)                               \
	CALL(evd_clear_unwaitable, HANDLE_EVD_REQUEST, DAT_EVD_HANDLE)                             \
	CALL(evd_modify_cno, HANDLE_EVD_REQUEST, DAT_EVD_HANDLE, DAT_CNO_HANDLE)                   \
	CALL(evd_enable, HANDLE_EVD_REQUEST, DAT_EVD_HANDLE)                                       \
	CALL(evd_disable, HANDLE_EVD_REQUEST, DAT_EVD_HANDLE)

/* EACH(F, types...) gives F(index, type) for each, with commas; the indexes count down to 0. */
#define EACH_1(F, type) F(0, type)
#define EACH_2(F, type, ...) F(1, type), EACH_1(F, __VA_ARGS__)
#define EACH_3(F, type, ...) F(2, type), EACH_2(F, __VA_ARGS__)
#define EACH_4(F, type, ...) F(3, type), EACH_3(F, __VA_ARGS__)
#define EACH_5(F, type, ...) F(4, type), EACH_4(F, __VA_ARGS__)
#define EACH_6(F, type, ...) F(5, type), EACH_5(F, __VA_ARGS__)
#define EACH_7(F, type, ...) F(6, type), EACH_6(F, __VA_ARGS__)
#define EACH_8(F, type, ...) F(7, type), EACH_7(F, __VA_ARGS__)
#define EACH_9(F, type, ...) F(8, type), EACH_8(F, __VA_ARGS__)
#define EACH_10(F, type, ...) F(9, type), EACH_9(F, __VA_ARGS__)
#define EACH_11(F, type, ...) F(10, type), EACH_10(F, __VA_ARGS__)
#define EACH_12(F, type, ...) F(11, type), EACH_11(F, __VA_ARGS__)
#define ARITY(...) THIRTEENTH(__VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define THIRTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, ...) m
#define PASTE(one, other) one##other
#define EACH_OF(arity) PASTE(EACH_, arity)
#define EACH(F, ...) EACH_OF(ARITY(__VA_ARGS__))(F, __VA_ARGS__)

#endif
