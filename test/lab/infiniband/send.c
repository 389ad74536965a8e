/* Sending datagrams, and losing or repeating some. They are counted from 1 in each process. */
#include <stdatomic.h>
#include <stdio.h>

#include "test/lab/infiniband/infiniband.h"

/* Is the number in the variable's comma-separated list? */
static bool is_listed(const char *variable, unsigned long number)
{
	char *rest = getenv(variable);

	while (rest) {
		if (strtoul(rest, &rest, 10) == number)
			return true;
		rest = *rest == ',' ? rest + 1 : NULL;
	}
	return false;
}

/* SplitMix64's output for that step, so the choice does not depend on which thread sends. */
static bool is_unlucky(unsigned long number)
{
	const char *percent = getenv("AS_IB_LOSS"), *seed = getenv("AS_IB_SEED");

	if (!percent)
		return false;
	uint64_t bits = (seed ? strtoull(seed, NULL, 10) : 1) + number * 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	bits ^= bits >> 31;
	return (double)(bits % 1000000) < strtod(percent, NULL) * 10000;
}

static void record_loss(unsigned long number)
{
	const char *path = getenv("AS_IB_LOST");

	if (!path)
		return;
	FILE *file = fopen(path, "ace"); /* "c": a post is no cancellation point */

	if (!file || fprintf(file, "%lu\n", number) < 0 || fclose(file) != 0) {
		perror(path);
		abort();
	}
}

static int send_datagram(struct ibv_qp *qp, struct ibv_send_wr work)
{
	static atomic_ulong count;
	unsigned long number = ++count;
	bool is_lost = is_listed("AS_IB_DROP", number) || is_unlucky(number);
	struct ibv_send_wr *refused;

	work.next = NULL;
	trace_datagram(number, qp, &work);
	if (is_lost)
		work.wr.ud.remote_qkey ^= 1; /* the send completes, and the receiver discards it */
	if (is_listed("AS_IB_REPEAT", number)) {
		struct ibv_send_wr copy = work;

		copy.send_flags &= ~(unsigned int)IBV_SEND_SIGNALED;
		driver.post_send(qp, &copy, &refused);
	}
	int error = driver.post_send(qp, &work, &refused);

	if (is_lost && !error)
		record_loss(number);
	return error;
}

int disguised_post_send(struct ibv_qp *qp, struct ibv_send_wr *work, struct ibv_send_wr **refused)
{
	if (qp->qp_type != IBV_QPT_UD)
		return driver.post_send(qp, work, refused);
	for (; work; work = work->next) {
		int error = send_datagram(qp, *work);

		if (error) {
			*refused = work;
			return error;
		}
	}
	return 0;
}
