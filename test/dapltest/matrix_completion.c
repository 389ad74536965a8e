#include "test/dapltest/matrix_completion.h"

#include "tools/lib/options.h"
#include "tools/lib/progress.h"
#include "tools/lib/report.h"
#include "tools/lib/stall.h"
#include "tools/lib/timing.h"

#include <dlfcn.h>
#include <poll.h>

enum {
	/* OFA DAPL now and then loses a trigger among short waits, so the first is long. */
	FIRST_WAIT_MICROSECONDS = 1000000,
	CNO_WAIT_MICROSECONDS = 10000
};

/* OFA DAPL's libdat2 lacks this call, and the tool must still load there. */
static bool make_descriptor(struct trial *trial, struct notifier *notifier)
{
	__typeof__(dat_cno_fd_create) *create = dlsym(RTLD_DEFAULT, "dat_cno_fd_create");
	DAT_RETURN code = create ? create(trial->objects.adapter->ia, &notifier->fd, &notifier->cno)
				 : DAT_NOT_IMPLEMENTED;

	if (DAT_GET_TYPE(code) == DAT_NOT_IMPLEMENTED ||
	    DAT_GET_TYPE(code) == DAT_MODEL_NOT_SUPPORTED)
		return SKIP(trial, "the library does not offer dat_cno_fd_create");
	return call_succeeded("dat_cno_fd_create", code) &&
	       objects_adopt(&trial->objects, notifier->cno, dat_cno_free, "CNO free");
}

bool notifier_make(struct trial *trial, struct notifier *notifier)
{
	*notifier =
		(struct notifier){ .trial = trial, .mode = trial->spec.values[AXIS_COMPLETION] };
	if (notifier->mode == COMPLETION_DESCRIPTOR)
		return make_descriptor(trial, notifier);
	return notifier->mode != COMPLETION_CNO || make_cno(&trial->objects, &notifier->cno);
}

/* True for a trigger, and for an error. */
static bool take_trigger(struct notifier *notifier, DAT_TIMEOUT timeout)
{
	DAT_EVD_HANDLE hint;
	DAT_RETURN code = dat_cno_wait(notifier->cno, timeout, &hint), type = DAT_GET_TYPE(code);
	bool quiet = type == DAT_QUEUE_EMPTY || type == DAT_TIMEOUT_EXPIRED ||
		     type == DAT_INTERRUPTED_CALL;

	notifier->code = quiet ? DAT_SUCCESS : code;
	return !quiet;
}

static bool wait_on_cno(void *notifier)
{
	return take_trigger(notifier, CNO_WAIT_MICROSECONDS);
}

static bool await_trigger(struct notifier *notifier, const char *what)
{
	const struct waiter *waiter = &notifier->trial->waiter;

	if (notifier->mode == COMPLETION_DESCRIPTOR) {
		if (!wait_descriptor(waiter, notifier->fd, POLLIN, what))
			return false;
		take_trigger(notifier, 0);
	} else if (!take_trigger(notifier, FIRST_WAIT_MICROSECONDS) &&
		   !(trial_lives(notifier->trial) &&
		     wait_until(waiter, wait_on_cno, notifier, what))) {
		return false;
	}
	return call_succeeded("dat_cno_wait", notifier->code);
}

/* After finding the EVD empty we wait for a trigger, so a lost trigger fails the case. */
static bool wait_through_cno(struct notifier *notifier, DAT_EVD_HANDLE evd, const char *what,
			     DAT_EVENT *event)
{
	const double began = clock_now();
	int found;

	while ((found = wait_briefly(evd, 0, event)) == 0) {
		if (progress_has_stopped(clock_now() - began, common_options.timeout))
			return fail("%s", stall_timeout_words(common_options.timeout, what));
		if (!await_trigger(notifier, what))
			return false;
	}
	return found > 0;
}

bool notifier_wait(struct notifier *notifier, DAT_EVD_HANDLE evd, const char *what,
		   DAT_EVENT *event)
{
	struct waiter waiter = notifier->trial->waiter;

	trial_lives(notifier->trial);
	waiter.mode = notifier->mode == COMPLETION_WAIT ? WAIT_BLOCK : WAIT_POLL;
	return (notifier->cno ? wait_through_cno(notifier, evd, what, event)
			      : wait_event(&waiter, evd, what, event)) &&
	       check_completion(event, what);
}
