/*
 * The address handles of recent peers. On RoCE, making one waits up to a second for the peer's MAC
 * address, so a thread does it. That thread takes no lock but the loop's own.
 */
#include <stdlib.h>

#include "dapl/verbs/cm/ucm/mailbox.h"

/* A handle holds the MAC address, which can change. */
#define LIFETIME (60 * NS_PER_S)

enum {
	MOST_ROUTES = 4096,
	MOST_THREADS = 32,
};

void routes_start(struct routes *routes)
{
	for (int i = 0; i < ROUTE_BUCKETS; i++)
		list_init(&routes->buckets[i]);
	list_init(&routes->by_age);
	list_init(&routes->queue);
}

static struct list *bucket_of(struct routes *routes, const struct path *path)
{
	return &routes->buckets[(path->lid ? path->lid : path->gid.bytes[GID_SIZE - 1]) %
				ROUTE_BUCKETS];
}

struct route *route_look_up(struct routes *routes, const struct path *path)
{
	struct list *bucket = bucket_of(routes, path);

	list_for_each(node, bucket) {
		struct route *route = container_of(node, struct route, link);

		if (path_equals(&route->path, path))
			return route;
	}
	return NULL;
}

static void drop_handle(struct route *route)
{
	if (route->handle)
		ibv_destroy_ah(route->handle);
	route->handle = NULL;
}

static void destroy(struct route *route)
{
	drop_handle(route);
	route->mailbox->routes.count--;
	list_remove(&route->link);
	list_remove(&route->age_link);
	free(route);
}

static void make_handle(struct route *route)
{
	route->new_handle = ibv_create_ah(route->mailbox->pd, &route->aim);
	route->new_error = route->new_handle ? 0 : last_error();
}

static void settle(struct route *route)
{
	route->handle = route->new_handle;
	route->error = route->new_error;
	route->made = clock_now();
	outbox_collect(route);
	if (route->error)
		exchanges_lose_path(route->mailbox->cm, &route->path, route->error);
}

static void join(struct route *route)
{
	pthread_join(route->thread, NULL);
	route->has_thread = false;
	route->mailbox->routes.threads--;
}

static void start_threads(struct routes *routes);

static void take_result(struct loop_task *task)
{
	struct route *route = container_of(task, struct route, task);

	join(route);
	settle(route);
	start_threads(&route->mailbox->routes);
}

static void *resolve(void *argument)
{
	struct route *route = argument;

	thread_name_self("dapl-route");
	make_handle(route);
	loop_task_defer(loop_of(route->mailbox->cm), &route->task, take_result);
	return NULL;
}

static void start_threads(struct routes *routes)
{
	while (routes->threads < MOST_THREADS && !list_is_empty(&routes->queue)) {
		struct route *route = container_of(routes->queue.next, struct route, queue_link);
		int error;

		list_remove(&route->queue_link);
		error = thread_start(&route->thread, NULL, resolve, route);
		route->has_thread = !error;
		routes->threads += !error;
		if (error) {
			route->new_error = error;
			settle(route);
		}
	}
}

static bool is_reachable(const struct port *port, const struct path *path)
{
	if (!port->adapter->is_roce)
		return path->lid != 0;
	return path->is_routable ? port_can_route_to(port, &path->gid)
				 : gid_kind(&path->gid) == GID_LINK_LOCAL;
}

static void renew(struct route *route)
{
	const struct port *port = &route->mailbox->cm->port;

	drop_handle(route);
	route->new_handle = NULL;
	route->error = EINPROGRESS;
	route->aim = port_aim(port, &route->path, QP_DATAGRAM);
	if (!is_reachable(port, &route->path)) {
		route->new_error = ENETUNREACH;
		settle(route);
	} else if (port->adapter->is_roce) {
		list_append(&route->mailbox->routes.queue, &route->queue_link);
		start_threads(&route->mailbox->routes);
	} else {
		make_handle(route);
		settle(route);
	}
}

static bool is_idle(const struct route *route)
{
	return !route->users && route->error != EINPROGRESS;
}

static bool make_room(struct routes *routes)
{
	if (routes->count < MOST_ROUTES)
		return true;
	list_for_each(node, &routes->by_age) {
		struct route *route = container_of(node, struct route, age_link);

		if (is_idle(route)) {
			destroy(route);
			return true;
		}
	}
	return false;
}

static struct route *create(struct mailbox *mailbox, const struct path *path)
{
	struct route *route = make_room(&mailbox->routes) ? malloc(sizeof(*route)) : NULL;

	if (!route)
		return NULL;
	*route = (struct route){ .mailbox = mailbox, .path = *path };
	list_init(&route->age_link);
	list_init(&route->letters);
	list_append(bucket_of(&mailbox->routes, path), &route->link);
	mailbox->routes.count++;
	return route;
}

struct route *route_open(struct mailbox *mailbox, const struct path *path)
{
	struct route *route = route_look_up(&mailbox->routes, path);

	if (!route)
		route = create(mailbox, path);
	if (!route)
		return NULL;
	list_remove(&route->age_link);
	list_append(&mailbox->routes.by_age, &route->age_link);
	if (is_idle(route) && (!route->handle || clock_now() - route->made > LIFETIME))
		renew(route);
	return route;
}

void routes_destroy(struct mailbox *mailbox)
{
	list_for_each(node, &mailbox->routes.by_age) {
		struct route *route = container_of(node, struct route, age_link);

		if (route->has_thread) {
			join(route);
			loop_task_cancel(loop_of(mailbox->cm), &route->task);
			route->handle = route->new_handle;
		}
		outbox_drop(mailbox, &route->letters);
		destroy(route);
	}
}
