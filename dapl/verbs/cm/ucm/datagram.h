/* A message as one of ucm's datagrams. */
#ifndef DAPL_VERBS_CM_UCM_DATAGRAM_H
#define DAPL_VERBS_CM_UCM_DATAGRAM_H

#include "dapl/verbs/cm/port/message.h"

/* Returns its length. */
size_t datagram_write(const struct message *message, uint8_t bytes[static MESSAGE_MOST]);
/* It reads nothing if `length` is above MESSAGE_MOST. */
bool datagram_read(const uint8_t *bytes, size_t length, struct message *message);

#endif
