#include "dapl/verbs/cm/port/neighbour.h"

#include <stdlib.h>

#include "util/thread.h"

/* A handle holds the MAC address, which can change. */
#define LIFETIME (60 * NS_PER_S)

enum {
	MOST_NEIGHBOURS = 4096,
	MOST_THREADS = 32,
};

int neighbours_start(struct neighbours *neighbours, const struct port *port,
		     void (*settled)(struct neighbour *neighbour))
{
	neighbours->port = port;
	neighbours->settled = settled;
	for (int i = 0; i < NEIGHBOUR_BUCKETS; i++)
		list_init(&neighbours->buckets[i]);
	list_init(&neighbours->by_age);
	list_init(&neighbours->queue);
	neighbours->pd = ibv_alloc_pd(port->adapter->context);
	return neighbours->pd ? 0 : last_error();
}

static struct list *bucket_of(struct neighbours *neighbours, const struct path *path)
{
	return &neighbours->buckets[(path->lid ? path->lid : path->gid.bytes[GID_SIZE - 1]) %
				    NEIGHBOUR_BUCKETS];
}

struct neighbour *neighbour_look_up(struct neighbours *neighbours, const struct path *path)
{
	struct list *bucket = bucket_of(neighbours, path);

	list_for_each(node, bucket) {
		struct neighbour *neighbour = container_of(node, struct neighbour, link);

		if (path_equals(&neighbour->path, path))
			return neighbour;
	}
	return NULL;
}

static void drop(struct ibv_ah **handle)
{
	if (*handle)
		ibv_destroy_ah(*handle);
	*handle = NULL;
}

static void destroy(struct neighbour *neighbour)
{
	drop(&neighbour->handle);
	drop(&neighbour->old_handle);
	neighbour->neighbours->count--;
	list_remove(&neighbour->link);
	list_remove(&neighbour->age_link);
	free(neighbour);
}

static void make_handle(struct neighbour *neighbour)
{
	neighbour->new_handle = ibv_create_ah(neighbour->neighbours->pd, &neighbour->aim);
	neighbour->new_error = neighbour->new_handle ? 0 : last_error();
}

static void settle(struct neighbour *neighbour)
{
	if (neighbour->new_handle) {
		neighbour->old_handle = neighbour->handle;
		neighbour->handle = neighbour->new_handle;
	}
	neighbour->is_pending = false;
	neighbour->error = neighbour->new_error;
	neighbour->expiry = clock_now() + LIFETIME;
	neighbour->users++;
	neighbour->neighbours->settled(neighbour);
	neighbour->users--;
}

static void join(struct neighbour *neighbour)
{
	pthread_join(neighbour->thread, NULL);
	neighbour->has_thread = false;
	neighbour->neighbours->threads--;
}

static void start_threads(struct neighbours *neighbours);

static void take_result(struct loop_task *task)
{
	struct neighbour *neighbour = container_of(task, struct neighbour, task);

	join(neighbour);
	settle(neighbour);
	start_threads(neighbour->neighbours);
}

static void *resolve(void *argument)
{
	struct neighbour *neighbour = argument;
	struct neighbours *neighbours = neighbour->neighbours;

	thread_name_self("dapl-route");
	make_handle(neighbour);
	lock_take(&neighbours->lock, RANK_TABLE);
	if (!neighbours->is_closed)
		loop_task_defer(neighbours->port->adapter->loop, &neighbour->task, take_result);
	lock_drop(&neighbours->lock);
	return NULL;
}

static void start_threads(struct neighbours *neighbours)
{
	while (neighbours->threads < MOST_THREADS && !list_is_empty(&neighbours->queue)) {
		struct neighbour *neighbour =
			container_of(neighbours->queue.next, struct neighbour, queue_link);
		int error;

		list_remove(&neighbour->queue_link);
		error = thread_start(&neighbour->thread, NULL, resolve, neighbour);
		neighbour->has_thread = !error;
		neighbours->threads += !error;
		if (error) {
			neighbour->new_error = error;
			settle(neighbour);
		}
	}
}

static bool is_reachable(const struct port *port, const struct path *path)
{
	if (!port->adapter->is_roce)
		return path->lid != 0;
	return path->is_routable ? port_can_route_to(port, &path->gid)
				 : gid_kind(&path->gid) != GID_NONE;
}

/* The last handle serves meanwhile, since a program may exit just after its disconnect. */
static void renew(struct neighbour *neighbour)
{
	const struct port *port = neighbour->neighbours->port;

	drop(&neighbour->old_handle);
	if (!neighbour->expiry)
		drop(&neighbour->handle);
	neighbour->new_handle = NULL;
	neighbour->is_pending = true;
	neighbour->aim = port_aim(port, &neighbour->path, QP_DATAGRAM);
	if (!is_reachable(port, &neighbour->path)) {
		neighbour->new_error = ENETUNREACH;
		settle(neighbour);
	} else if (port->adapter->is_roce) {
		list_append(&neighbour->neighbours->queue, &neighbour->queue_link);
		start_threads(neighbour->neighbours);
	} else {
		make_handle(neighbour);
		settle(neighbour);
	}
}

static bool is_idle(const struct neighbour *neighbour)
{
	return !neighbour->users && !neighbour->is_pending;
}

static bool make_room(struct neighbours *neighbours)
{
	if (neighbours->count < MOST_NEIGHBOURS)
		return true;
	list_for_each(node, &neighbours->by_age) {
		struct neighbour *neighbour = container_of(node, struct neighbour, age_link);

		if (is_idle(neighbour)) {
			destroy(neighbour);
			return true;
		}
	}
	return false;
}

static struct neighbour *create(struct neighbours *neighbours, const struct path *path)
{
	struct neighbour *neighbour = make_room(neighbours) ? malloc(sizeof(*neighbour)) : NULL;

	if (!neighbour)
		return NULL;
	*neighbour = (struct neighbour){ .neighbours = neighbours, .path = *path };
	list_init(&neighbour->age_link);
	list_init(&neighbour->waiters);
	list_append(bucket_of(neighbours, path), &neighbour->link);
	neighbours->count++;
	return neighbour;
}

struct neighbour *neighbour_open(struct neighbours *neighbours, const struct path *path)
{
	struct neighbour *neighbour = neighbour_look_up(neighbours, path);

	if (!neighbour)
		neighbour = create(neighbours, path);
	if (!neighbour)
		return NULL;
	list_remove(&neighbour->age_link);
	list_append(&neighbours->by_age, &neighbour->age_link);
	if (is_idle(neighbour) && (neighbour->error || clock_now() > neighbour->expiry))
		renew(neighbour);
	return neighbour;
}

void neighbours_close(struct neighbours *neighbours, void *(*destroy_all)(void *argument),
		      void *argument)
{
	pthread_t thread;

	lock_take(&neighbours->lock, RANK_TABLE);
	neighbours->is_closed = true;
	lock_drop(&neighbours->lock);
	if (neighbours->threads) {
		list_for_each(node, &neighbours->by_age)
			loop_task_cancel(neighbours->port->adapter->loop,
					 &container_of(node, struct neighbour, age_link)->task);
	}
	if (neighbours->threads && thread_start(&thread, "dapl-close", destroy_all, argument) == 0)
		pthread_detach(thread);
	else
		destroy_all(argument);
}

void neighbours_destroy(struct neighbours *neighbours)
{
	if (!neighbours->pd)
		return;
	list_for_each(node, &neighbours->by_age) {
		struct neighbour *neighbour = container_of(node, struct neighbour, age_link);

		if (neighbour->has_thread) {
			join(neighbour);
			drop(&neighbour->new_handle);
		}
		destroy(neighbour);
	}
	ibv_dealloc_pd(neighbours->pd);
}
