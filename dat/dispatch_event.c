/* Passes the calls on EVDs and CNOs to the provider. */
#include "dat/dispatch.h"

/* DAT has no subtype for an EVD in general. OFA DAPL gives this one. */
#define INVALID_OWN_EVD DAT_INVALID_HANDLE_EVD_REQUEST

DAT_RETURN dat_evd_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	REQUIRE(evd, INVALID_OWN_EVD);
	return handle_table(evd)->evd_dequeue_func(evd, event);
}

DAT_RETURN dat_evd_post_se(DAT_EVD_HANDLE evd, const DAT_EVENT *event)
{
	REQUIRE(evd, INVALID_OWN_EVD);
	return handle_table(evd)->evd_post_se_func(evd, event);
}

DAT_RETURN dat_evd_resize(DAT_EVD_HANDLE evd, DAT_COUNT qlen)
{
	REQUIRE(evd, INVALID_OWN_EVD);
	return handle_table(evd)->evd_resize_func(evd, qlen);
}

DAT_RETURN dat_evd_free(DAT_EVD_HANDLE evd)
{
	REQUIRE(evd, INVALID_OWN_EVD);
	return handle_table(evd)->evd_free_func(evd);
}

DAT_RETURN dat_cno_create(DAT_IA_HANDLE ia, DAT_OS_WAIT_PROXY_AGENT agent, DAT_CNO_HANDLE *cno)
{
	DAT_HANDLE object = handle_ia_object(ia);

	REQUIRE(object, DAT_INVALID_HANDLE_IA);
	return handle_table(object)->cno_create_func(object, agent, cno);
}

DAT_RETURN dat_cno_fd_create(DAT_IA_HANDLE ia, DAT_FD *fd, DAT_CNO_HANDLE *cno)
{
	DAT_HANDLE object = handle_ia_object(ia);

	REQUIRE(object, DAT_INVALID_HANDLE_IA);
	return handle_table(object)->cno_fd_create_func(object, fd, cno);
}

DAT_RETURN dat_cno_modify_agent(DAT_CNO_HANDLE cno, DAT_OS_WAIT_PROXY_AGENT agent)
{
	REQUIRE(cno, DAT_INVALID_HANDLE_CNO);
	return handle_table(cno)->cno_modify_agent_func(cno, agent);
}

DAT_RETURN dat_cno_query(DAT_CNO_HANDLE cno, DAT_CNO_PARAM_MASK mask, DAT_CNO_PARAM *param)
{
	REQUIRE(cno, DAT_INVALID_HANDLE_CNO);
	return handle_table(cno)->cno_query_func(cno, mask, param);
}

DAT_RETURN dat_cno_wait(DAT_CNO_HANDLE cno, DAT_TIMEOUT timeout, DAT_EVD_HANDLE *evd)
{
	REQUIRE(cno, DAT_INVALID_HANDLE_CNO);
	return handle_table(cno)->cno_wait_func(cno, timeout, evd);
}

DAT_RETURN dat_cno_trigger(DAT_CNO_HANDLE cno, DAT_EVD_HANDLE *evd)
{
	REQUIRE(cno, DAT_INVALID_HANDLE_CNO);
	return handle_table(cno)->cno_trigger_func(cno, evd);
}

DAT_RETURN dat_cno_free(DAT_CNO_HANDLE cno)
{
	REQUIRE(cno, DAT_INVALID_HANDLE_CNO);
	return handle_table(cno)->cno_free_func(cno);
}

DAT_RETURN dat_evd_create(DAT_IA_HANDLE ia, DAT_COUNT min_qlen, DAT_CNO_HANDLE cno,
			  DAT_EVD_FLAGS flags, DAT_EVD_HANDLE *evd)
{
	DAT_HANDLE object = handle_ia_object(ia);

	REQUIRE(object, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(cno, DAT_INVALID_HANDLE_CNO);
	return handle_table(object)->evd_create_func(object, min_qlen, cno, flags, evd);
}

DAT_RETURN dat_evd_query(DAT_EVD_HANDLE evd, DAT_EVD_PARAM_MASK mask, DAT_EVD_PARAM *param)
{
	REQUIRE(evd, INVALID_OWN_EVD);
	return handle_table(evd)->evd_query_func(evd, mask, param);
}

DAT_RETURN dat_evd_wait(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold,
			DAT_EVENT *event, DAT_COUNT *nmore)
{
	REQUIRE(evd, INVALID_OWN_EVD);
	return handle_table(evd)->evd_wait_func(evd, timeout, threshold, event, nmore);
}

DAT_RETURN dat_evd_set_unwaitable(DAT_EVD_HANDLE evd)
{
	REQUIRE(evd, INVALID_OWN_EVD);
	return handle_table(evd)->evd_set_unwaitable_func(evd);
}

DAT_RETURN dat_evd_clear_unwaitable(DAT_EVD_HANDLE evd)
{
	REQUIRE(evd, INVALID_OWN_EVD);
	return handle_table(evd)->evd_clear_unwaitable_func(evd);
}

DAT_RETURN dat_evd_modify_cno(DAT_EVD_HANDLE evd, DAT_CNO_HANDLE cno)
{
	REQUIRE(evd, INVALID_OWN_EVD);
	REFUSE_NUMBER(cno, DAT_INVALID_HANDLE_CNO);
	return handle_table(evd)->evd_modify_cno_func(evd, cno);
}

DAT_RETURN dat_evd_enable(DAT_EVD_HANDLE evd)
{
	REQUIRE(evd, INVALID_OWN_EVD);
	return handle_table(evd)->evd_enable_func(evd);
}

DAT_RETURN dat_evd_disable(DAT_EVD_HANDLE evd)
{
	REQUIRE(evd, INVALID_OWN_EVD);
	return handle_table(evd)->evd_disable_func(evd);
}
