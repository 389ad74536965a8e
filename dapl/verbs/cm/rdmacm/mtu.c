/*
 * Agreeing on an MTU over RoCE. Linux gives both queue pairs the MTU of the caller's interface, so
 * a listener with a smaller one would connect and then lose every full packet. It therefore turns
 * the request away and says what it can take, and the caller asks again with that. Usually the
 * caller has already found that out by itself: see survey.c.
 */
#include <sys/ioctl.h>

#include "dapl/verbs/cm/rdmacm/rdmacm.h"
#include "util/descriptor.h"
#include "util/log.h"

/* Starts the reject's data. The next byte is an enum ibv_mtu. */
#define MTU_WORD "\0MTU"

enum {
	MTU_WORD_SIZE = sizeof(MTU_WORD) - 1,
	/* What Linux takes from an interface's MTU for the headers of a RoCE packet. */
	HEADERS = 96,
};

_Static_assert(MTU_NOTICE_SIZE == MTU_WORD_SIZE + 1, "a notice is the word and one byte");

static int bytes_of(uint8_t mtu)
{
	return 128 << mtu;
}

uint16_t mtu_packet_size(uint8_t mtu)
{
	return (uint16_t)(bytes_of(mtu) + HEADERS);
}

uint8_t mtu_within(int packet_size)
{
	return mtu_of_size((uint32_t)MAX(packet_size - HEADERS, 0));
}

/* No event tells of a change. If the interface cannot be asked, the last answer stands. */
void mtu_refresh(struct cm_adapter *cm)
{
	struct ifreq interface;

	if (!cm->adapter->is_roce)
		return;
	int descriptor = descriptor_open_socket();

	if (descriptor < 0)
		return;
	memcpy(interface.ifr_name, cm->interface, sizeof(interface.ifr_name));
	if (ioctl(descriptor, SIOCGIFMTU, &interface) == 0)
		cm->mtu = mtu_within(interface.ifr_mtu);
	descriptor_close(descriptor);
}

static void warn(const struct cm_adapter *cm, const struct rdma_cm_id *id, uint8_t theirs,
		 const char *where, uint8_t ours, const char *outcome)
{
	struct transport_address peer = ip_address(id->route.addr.dst_sin.sin_addr, 0);
	char host[TRANSPORT_HOST_TEXT];

	transport_format_host(&peer, host);
	log_once(LOG_WARN, "%s: the RoCE MTU is %d %s %s but %d on %s; %s", cm->adapter->name,
		 bytes_of(theirs), where, host, bytes_of(ours), cm->interface, outcome);
}

/* 0 if it has no path, or no valid MTU. */
static uint8_t path_mtu(const struct cm_adapter *cm, const struct rdma_cm_id *id)
{
	if (!cm->adapter->is_roce || !id->route.num_paths)
		return 0;
	return id->route.path_rec->mtu <= IBV_MTU_4096 ? id->route.path_rec->mtu : 0;
}

/* A caller of OFA DAPL's cannot lower its MTU, so only proof of a smaller one turns it away. */
enum mtu_verdict mtu_check_caller(struct cm_adapter *cm, const struct rdma_cm_id *id,
				  struct survey_waiter *waiter,
				  uint8_t notice[static MTU_NOTICE_SIZE])
{
	static const char outcome[] =
		"a dapl-ng caller will use the smaller, but any other is refused";
	uint8_t asked = path_mtu(cm, id), found = asked;

	if (!cm->knows_mtu)
		mtu_refresh(cm);
	cm->knows_mtu = true;
	if (asked > cm->mtu) {
		found = cm->mtu;
		warn(cm, id, asked, "at", found, outcome);
	} else if (!survey_lower(cm, id->route.addr.dst_sin.sin_addr, waiter, &found)) {
		return MTU_PENDING;
	} else if (found && found < asked) {
		warn(cm, id, found, "on the way to", cm->mtu, outcome);
	} else {
		return MTU_FITS;
	}
	memcpy(notice, MTU_WORD, MTU_WORD_SIZE);
	notice[MTU_WORD_SIZE] = found;
	return MTU_TOO_LARGE;
}

/* The MTU must fall each time, so no peer can keep a caller asking for ever. */
bool mtu_take_notice(struct cm_connection *connection, const uint8_t *data, uint8_t size)
{
	const struct rdma_cm_id *id = connection->id;
	uint8_t asked = path_mtu(connection->cm, id);

	if (size < MTU_NOTICE_SIZE || memcmp(data, MTU_WORD, MTU_WORD_SIZE) != 0)
		return false;
	uint8_t offered = data[MTU_WORD_SIZE];

	if (offered < IBV_MTU_256 || offered >= asked)
		return false;
	warn(connection->cm, id, offered, "at", asked, "using the smaller");
	connection->request.path = path_with_mtu(id->route.path_rec, offered);
	return true;
}

/* Where nothing shows that large frames get through, only the user can vouch for them. */
static uint8_t unchecked_mtu(const struct cm_adapter *cm, uint8_t wanted)
{
	if (cm->chosen_mtu)
		return wanted;
	log_line(LOG_CM, "%s: no ping has checked the peer's MTU, so using %d; see DAPL_IB_MTU",
		 cm->adapter->name, bytes_of(ORDINARY_MTU));
	return ORDINARY_MTU;
}

static void resume_request(struct survey_waiter *waiter)
{
	request_has_path(container_of(waiter, struct cm_connection, request.survey));
}

enum mtu_verdict mtu_check_path(struct cm_connection *connection)
{
	struct cm_adapter *cm = connection->cm;
	struct request *request = &connection->request;
	uint8_t asked = path_mtu(cm, connection->id);
	uint8_t wanted = cm->chosen_mtu ? MIN(asked, cm->chosen_mtu) : asked, found = wanted;

	request->survey.resume = resume_request;
	request->survey.is_calling = true;
	if (!survey_lower(cm, request->peer.sin_addr, &request->survey, &found))
		return MTU_PENDING;
	if (wanted && !found)
		found = unchecked_mtu(cm, wanted);
	else if (found < wanted)
		warn(cm, connection->id, found, "at or on the way to", asked, "using the smaller");
	if (found == asked)
		return MTU_FITS;
	request->path = path_with_mtu(connection->id->route.path_rec, found);
	return MTU_TOO_LARGE;
}
