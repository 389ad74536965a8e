/* The ways in which a case of the matrix learns of a completion. */
#ifndef TEST_DAPLTEST_MATRIX_COMPLETION_H
#define TEST_DAPLTEST_MATRIX_COMPLETION_H

#include "test/dapltest/matrix_session.h"

struct notifier {
	struct trial *trial;
	enum completion_mode mode;
	DAT_CNO_HANDLE cno; /* to attach the EVDs to; null in the modes that have none */
	DAT_FD fd;
	DAT_RETURN code; /* of the latest dat_cno_wait */
};

/* Skips the case if the library lacks its mode. */
bool notifier_make(struct trial *trial, struct notifier *notifier);

/* Takes the next completion, which must be a success. */
bool notifier_wait(struct notifier *notifier, DAT_EVD_HANDLE evd, const char *what,
		   DAT_EVENT *event);

#endif
