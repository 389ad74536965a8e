/* How far a connect has come. This only reads the connection, which may just have failed. */
#include "dapl/verbs/cm/rdmacm/rdmacm.h"
#include "util/route.h"

static struct route_ends ends_of(const struct cm_connection *connection)
{
	return (struct route_ends){ .source = connection->cm->address.sin_addr,
				    .peer = connection->request.peer.sin_addr };
}

static enum connect_stage stage_of_request(const struct transport_ep *ep)
{
	const struct request *request = &ep->connection->request;
	struct route_ends ends = ends_of(ep->connection);

	if (!shows_tcp_handshake(ep))
		return route_stage(&ends, knock_stage(request));
	if (request->is_dialing)
		return route_stage(&ends, STAGE_HANDSHAKE);
	return request->error ? route_stage_after(&ends, request->error) : STAGE_ACCEPT;
}

static bool lacks_path(const struct cm_connection *connection)
{
	if (connection->state == CM_RESOLVING)
		return true;
	return !connection->cm->adapter->is_iwarp && !connection->id->route.num_paths;
}

enum connect_stage transport_connect_stage(struct transport_ep *ep)
{
	const struct cm_connection *connection = ep->connection;
	struct route_ends ends = ends_of(connection);

	loop_assert_locked(ep->adapter->loop);
	if (!connection->id)
		return STAGE_ROUTE;
	if (!connection->id->verbs) /* which is set once the address is resolved */
		return route_stage(&ends, STAGE_ADDRESS);
	if (connection->id->verbs != connection->cm->context)
		return STAGE_ROUTE;
	if (list_is_linked(&connection->request.survey.link))
		return STAGE_ANSWER;
	return lacks_path(connection) ? STAGE_PATH : stage_of_request(ep);
}
