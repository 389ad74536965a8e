/* The adapters and their mailboxes. */
#include "test/unit/handshakes/world.h"

#include "util/setting.h"

struct mailbox {
	struct host *host;
};

struct world world;
static struct mailbox mailboxes[HOSTS];

static struct patience patience_of(enum setting delay, uint32_t sends)
{
	return (struct patience){ setting_number(delay) * NS_PER_MS, (uint8_t)sends };
}

/* Two hosts share each queue pair number, so that it alone names nobody. */
static void start_host(struct host *host, uint8_t index, bool is_roce)
{
	struct cm_adapter *cm = &host->cm;

	memset(host, 0, sizeof(*host));
	host->adapter.cm = cm;
	host->adapter.is_roce = is_roce;
	mailboxes[index].host = host;
	cm->mailbox = &mailboxes[index];
	cm->qp_number = 0x31 + index / 2;
	cm->port = (struct port){ .adapter = &host->adapter,
				  .lid = is_roce ? 0 : 0x201 + index,
				  .mtu = IBV_MTU_4096,
				  .first_gid = { { 0xfe, 0x80, [GID_SIZE - 1] = 1 + index } } };
	if (is_roce)
		cm->port.routable = gid_from_ipv4((struct in_addr){ htonl(0xc0000201 + index) });
	cm->for_reply = patience_of(SETTING_UCM_REP_TIME, setting_number(SETTING_UCM_RETRY));
	cm->for_ready = patience_of(SETTING_UCM_RTU_TIME, cm->for_reply.sends);
	cm->for_disconnected =
		patience_of(SETTING_UCM_DREP_TIME, setting_number(SETTING_UCM_DREQ_RETRY) + 1);
	cm->memory_time = setting_number(SETTING_UCM_WAIT_TIME) * NS_PER_MS;
	exchanges_start(cm);
	host->address = address_of_port(&cm->port, cm->qp_number);
}

void world_start(bool is_roce)
{
	world.fails_next_allocation = false;
	for (int i = 0; i < HOSTS; i++)
		start_host(&world.hosts[i], i, is_roce);
	machine_start();
}

void world_stop(void)
{
	for (int i = 0; i < HOSTS; i++) {
		struct cm_adapter *cm = &world.hosts[i].cm;

		REQUIRE(!cm->calling.count);
		world.depth++;
		exchanges_forget(cm);
		world.depth--;
		REQUIRE(!cm->closing.count && !cm->remembered.count && !cm->lingering);
	}
	REQUIRE(!world.blocks && world_is_idle());
}

struct message world_envelope(const struct host *from, const struct host *to)
{
	const struct port *port = &from->cm.port;

	return (struct message){
		.source_qp = from->cm.qp_number,
		.target_qp = to->cm.qp_number,
		.endpoint = { port->lid, 0, port->lid ? port->first_gid : port->routable, 0 },
	};
}

static int host_at(const struct path *path)
{
	int index = 0;

	for (; index < HOSTS; index++) {
		const struct host *host = &world.hosts[index];
		struct message own = world_envelope(host, host);
		struct path way = path_to(&host->cm.port, &own.endpoint);

		if (path_equals(path, &way))
			break;
	}
	return index;
}

void world_deliver(const struct datagram *datagram)
{
	struct cm_adapter *cm = &datagram->to->cm;
	bool was_in_loop = world.is_in_loop;
	struct message message;

	if (!datagram_read(datagram->bytes, datagram->length, &message))
		return;
	struct correspondent from = { path_to(&cm->port, &message.endpoint), message.source_qp };

	if (message.target_qp != cm->qp_number || from.qp_number != datagram->from->cm.qp_number ||
	    &world.hosts[host_at(&from.path)] != datagram->from)
		return;
	world.is_in_loop = true;
	exchange_receive(cm, &from, &message);
	world.is_in_loop = was_in_loop;
}

int mailbox_path_error(struct mailbox *mailbox, const struct path *path)
{
	int index = host_at(path);

	REQUIRE(index < HOSTS);
	return mailbox->host->path_errors[index];
}

/* OFA DAPL's queue pair stops if a datagram has more data than this. */
void mailbox_send(struct mailbox *mailbox, const struct correspondent *to,
		  const struct message *message)
{
	int error = mailbox_path_error(mailbox, &to->path);
	struct datagram datagram = { mailbox->host, &world.hosts[host_at(&to->path)], 0, { 0 } };
	struct message own = world_envelope(datagram.from, datagram.to);

	REQUIRE(message->size <= MESSAGE_DATA);
	REQUIRE(to->qp_number == own.target_qp && message->target_qp == own.target_qp);
	REQUIRE(message->source_qp == own.source_qp && message->endpoint.lid == own.endpoint.lid);
	REQUIRE(memcmp(&message->endpoint.gid, &own.endpoint.gid, GID_SIZE) == 0);
	datagram.length = datagram_write(message, datagram.bytes);
	if (error)
		exchanges_lose_path(&mailbox->host->cm, &to->path, error);
	else
		world.sent(&datagram, message);
}

struct transport_listener *host_listen(struct host *host, uint16_t port)
{
	struct transport_listener *listener = NULL;

	world.depth++;
	transport_listen(&host->adapter, port, (void *)host, &listener);
	world.depth--;
	return listener;
}

void host_unlisten(struct transport_listener *listener)
{
	world.depth++;
	transport_unlisten(listener);
	world.depth--;
}

/* port.c needs this only to open a device. */
int adapter_start(struct transport_adapter *adapter, struct ibv_device *device, uint8_t port,
		  struct transport_info *info, const char **step)
{
	(void)adapter, (void)device, (void)port, (void)info, (void)step;
	return ENODEV;
}
