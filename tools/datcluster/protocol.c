#include "tools/datcluster/protocol.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
	PROTOCOL_VERSION = 1
};

static const double LARGEST_FIGURE = 1e12;

enum type {
	FLAG,
	WHOLE,
	REAL,
	TEXT
};

struct field {
	const char *key;
	size_t offset, size;
	enum type type;
};

#define TYPE_OF(value) _Generic(value, bool : FLAG, uint32_t : WHOLE, double : REAL, char * : TEXT)
#define FIELD(name, member)                                              \
	{                                                                \
		.key = #member, .offset = offsetof(struct name, member), \
		.size = sizeof(((struct name *)0)->member),              \
		.type = TYPE_OF(((struct name *)0)->member)              \
	}

static const struct field order_fields[] = {
	FIELD(order, task),           FIELD(order, adapter),         FIELD(order, port),
	FIELD(order, timeout),        FIELD(order, patience),        FIELD(order, waits),
	FIELD(order, is_server),      FIELD(order, peer.address),    FIELD(order, peer.lid),
	FIELD(order, peer.qp_number), FIELD(order, peer.scope),      FIELD(order, peer.port),
	FIELD(order, ticket),         FIELD(order, checked_seconds), { 0 },
};

static const struct field reply_fields[] = {
	FIELD(reply, step),
	FIELD(reply, kind),
	FIELD(reply, message),
	FIELD(reply, adapter),
	FIELD(reply, address),
	FIELD(reply, library),
	FIELD(reply, version),
	FIELD(reply, identity.tools),
	FIELD(reply, identity.adapter),
	FIELD(reply, identity.library),
	FIELD(reply, identity.version),
	FIELD(reply, identity.provider),
	FIELD(reply, identity.handshake),
	FIELD(reply, kernel),
	FIELD(reply, network),
	FIELD(reply, mtu),
	FIELD(reply, place.address),
	FIELD(reply, place.lid),
	FIELD(reply, place.qp_number),
	FIELD(reply, place.scope),
	FIELD(reply, place.port),
	FIELD(reply, path),
	FIELD(reply, traffic.packets),
	FIELD(reply, traffic.lost_out),
	FIELD(reply, traffic.lost_in),
	FIELD(reply, traffic.counter),
	FIELD(reply, latency_us),
	FIELD(reply, least_latency_us),
	FIELD(reply, to_server),
	FIELD(reply, to_client),
	FIELD(reply, connect_us),
	FIELD(reply, disconnect_us),
	FIELD(reply, close_us),
	{ 0 },
};

/* NULL for a blank value, which is left out. */
static json_object *encode_field(const struct field *field, const void *value)
{
	switch (field->type) {
	case FLAG:
		return *(const bool *)value ? json_object_new_boolean(true) : NULL;
	case WHOLE:
		return *(const uint32_t *)value ? json_object_new_int64(*(const uint32_t *)value)
						: NULL;
	case REAL:
		return isfinite(*(const double *)value)
			       ? json_object_new_double(*(const double *)value)
			       : NULL;
	case TEXT:
		break;
	}
	int length = (int)strnlen(value, field->size);

	return length ? json_object_new_string_len(value, length) : NULL;
}

static json_object *encode(const struct field *field, const void *structure)
{
	json_object *message = json_object_new_object();

	json_object_object_add(message, "protocol", json_object_new_int(PROTOCOL_VERSION));
	for (; field->key; field++) {
		json_object *value = encode_field(field, (const char *)structure + field->offset);

		if (value)
			json_object_object_add(message, field->key, value);
	}
	return message;
}

static void decode_field(const struct field *field, json_object *given, void *value)
{
	double real = given ? json_object_get_double(given) : NAN;

	switch (field->type) {
	case FLAG:
		*(bool *)value = json_object_get_boolean(given);
		break;
	case WHOLE:
		*(uint32_t *)value = (uint32_t)json_object_get_int64(given);
		break;
	case REAL:
		*(double *)value = real >= 0 && real <= LARGEST_FIGURE ? real : NAN;
		break;
	case TEXT:
		snprintf(value, field->size, "%s", given ? json_object_get_string(given) : "");
		break;
	}
}

static bool decode(const struct field *field, json_object *message, void *structure)
{
	for (; field->key; field++)
		decode_field(field, json_object_object_get(message, field->key),
			     (char *)structure + field->offset);
	return json_object_get_int(json_object_object_get(message, "protocol")) == PROTOCOL_VERSION;
}

struct reply reply_blank(void)
{
	struct reply reply = { 0 };

	decode(reply_fields, NULL, &reply);
	return reply;
}

json_object *order_encode(const struct order *order)
{
	return encode(order_fields, order);
}

json_object *reply_encode(const struct reply *reply)
{
	return encode(reply_fields, reply);
}

bool order_decode(json_object *message, struct order *order)
{
	return decode(order_fields, message, order) && order->task < TASKS && order->timeout > 0 &&
	       order->patience > 0 && order->checked_seconds >= 0;
}

bool reply_decode(json_object *message, struct reply *reply)
{
	return decode(reply_fields, message, reply) && reply->step < STEPS && reply->kind < KINDS;
}
