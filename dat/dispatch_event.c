/* Passes the calls on EVDs and CNOs to the provider. */
#include "dat/dispatch.h"

/* DAT has no subtype for an EVD in general. OFA DAPL gives this one. */
#define INVALID_OWN_EVD DAT_INVALID_HANDLE_EVD_REQUEST

DAT_RETURN dat_evd_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	return DISPATCH(INVALID_OWN_EVD, evd_dequeue, evd, event);
}

DAT_RETURN dat_evd_post_se(DAT_EVD_HANDLE evd, const DAT_EVENT *event)
{
	return DISPATCH(INVALID_OWN_EVD, evd_post_se, evd, event);
}

DAT_RETURN dat_evd_resize(DAT_EVD_HANDLE evd, DAT_COUNT qlen)
{
	return DISPATCH(INVALID_OWN_EVD, evd_resize, evd, qlen);
}

DAT_RETURN dat_evd_free(DAT_EVD_HANDLE evd)
{
	return DISPATCH(INVALID_OWN_EVD, evd_free, evd);
}

DAT_RETURN dat_cno_create(DAT_IA_HANDLE ia, DAT_OS_WAIT_PROXY_AGENT agent, DAT_CNO_HANDLE *cno)
{
	ia = handle_ia_object(ia);
	return DISPATCH(DAT_INVALID_HANDLE_IA, cno_create, ia, agent, cno);
}

DAT_RETURN dat_cno_fd_create(DAT_IA_HANDLE ia, DAT_FD *fd, DAT_CNO_HANDLE *cno)
{
	ia = handle_ia_object(ia);
	return DISPATCH(DAT_INVALID_HANDLE_IA, cno_fd_create, ia, fd, cno);
}

DAT_RETURN dat_cno_modify_agent(DAT_CNO_HANDLE cno, DAT_OS_WAIT_PROXY_AGENT agent)
{
	return DISPATCH(DAT_INVALID_HANDLE_CNO, cno_modify_agent, cno, agent);
}

DAT_RETURN dat_cno_query(DAT_CNO_HANDLE cno, DAT_CNO_PARAM_MASK mask, DAT_CNO_PARAM *param)
{
	return DISPATCH(DAT_INVALID_HANDLE_CNO, cno_query, cno, mask, param);
}

DAT_RETURN dat_cno_wait(DAT_CNO_HANDLE cno, DAT_TIMEOUT timeout, DAT_EVD_HANDLE *evd)
{
	return DISPATCH(DAT_INVALID_HANDLE_CNO, cno_wait, cno, timeout, evd);
}

DAT_RETURN dat_cno_trigger(DAT_CNO_HANDLE cno, DAT_EVD_HANDLE *evd)
{
	return DISPATCH(DAT_INVALID_HANDLE_CNO, cno_trigger, cno, evd);
}

DAT_RETURN dat_cno_free(DAT_CNO_HANDLE cno)
{
	return DISPATCH(DAT_INVALID_HANDLE_CNO, cno_free, cno);
}

DAT_RETURN dat_evd_create(DAT_IA_HANDLE ia, DAT_COUNT min_qlen, DAT_CNO_HANDLE cno,
			  DAT_EVD_FLAGS flags, DAT_EVD_HANDLE *evd)
{
	ia = handle_ia_object(ia);
	REQUIRE(ia, DAT_INVALID_HANDLE_IA);
	REFUSE_NUMBER(cno, DAT_INVALID_HANDLE_CNO);
	return handle_table(ia)->evd_create_func(ia, min_qlen, cno, flags, evd);
}

DAT_RETURN dat_evd_query(DAT_EVD_HANDLE evd, DAT_EVD_PARAM_MASK mask, DAT_EVD_PARAM *param)
{
	return DISPATCH(INVALID_OWN_EVD, evd_query, evd, mask, param);
}

DAT_RETURN dat_evd_wait(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold,
			DAT_EVENT *event, DAT_COUNT *nmore)
{
	return DISPATCH(INVALID_OWN_EVD, evd_wait, evd, timeout, threshold, event, nmore);
}

DAT_RETURN dat_evd_set_unwaitable(DAT_EVD_HANDLE evd)
{
	return DISPATCH(INVALID_OWN_EVD, evd_set_unwaitable, evd);
}

DAT_RETURN dat_evd_clear_unwaitable(DAT_EVD_HANDLE evd)
{
	return DISPATCH(INVALID_OWN_EVD, evd_clear_unwaitable, evd);
}

DAT_RETURN dat_evd_modify_cno(DAT_EVD_HANDLE evd, DAT_CNO_HANDLE cno)
{
	REQUIRE(evd, INVALID_OWN_EVD);
	REFUSE_NUMBER(cno, DAT_INVALID_HANDLE_CNO);
	return handle_table(evd)->evd_modify_cno_func(evd, cno);
}

DAT_RETURN dat_evd_enable(DAT_EVD_HANDLE evd)
{
	return DISPATCH(INVALID_OWN_EVD, evd_enable, evd);
}

DAT_RETURN dat_evd_disable(DAT_EVD_HANDLE evd)
{
	return DISPATCH(INVALID_OWN_EVD, evd_disable, evd);
}
