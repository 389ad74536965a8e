/* Messages on scm's TCP stream, in the forms that each version of OFA DAPL sends. */
#ifndef DAPL_VERBS_CM_SCM_FRAME_H
#define DAPL_VERBS_CM_SCM_FRAME_H

#include "dapl/verbs/cm/port/message.h"

enum {
	FRAME_WORD = 4 /* the size of the last message of a handshake, and of a disconnect */
};

struct frame {
	size_t size;
	uint8_t bytes[MESSAGE_MOST + FRAME_WORD]; /* with room to see that too much came */
};

enum frame_verdict {
	FRAME_UNFINISHED,
	FRAME_WHOLE,
	FRAME_INVALID,
};

/* In the form of the message's version. */
void frame_write(struct frame *frame, const struct message *message);
void frame_write_ready(struct frame *frame, uint16_t version);
void frame_write_disconnect(struct frame *frame);

/* These look at all that has come so far. */
enum frame_verdict frame_read_request(const struct frame *frame, struct message *request);
/* `version` is the request's. `is_closed` means that no more will come. */
enum frame_verdict frame_read_answer(const struct frame *frame, uint16_t version, bool is_closed,
				     struct message *answer);
enum frame_verdict frame_read_ready(const struct frame *frame);

#endif
