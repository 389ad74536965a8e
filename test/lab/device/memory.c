/* Regions and windows. */
#include "test/lab/device/device.h"

#undef ibv_reg_mr

enum {
	/* mlx5's limit is 2 GiB, which is more than a lab host has. */
	LONGEST_BIND = 1 << 20
};

struct mr_record {
	struct list link;
	struct ibv_mr *mr;
	unsigned int access;
	const struct ibv_mw *window; /* NULL, unless we made it for that window */
};

static struct list mr_records = { &mr_records, &mr_records };

static void remember(struct ibv_mr *mr, unsigned int access, const struct ibv_mw *window)
{
	struct mr_record *record = allocated(malloc(sizeof(*record)));

	*record = (struct mr_record){ .mr = mr, .access = access, .window = window };
	list_append(&mr_records, &record->link);
}

bool is_in_domain(uint32_t lkey, const struct ibv_pd *pd)
{
	list_for_each(node, &mr_records) {
		const struct ibv_mr *mr = container_of(node, struct mr_record, link)->mr;

		if (mr->lkey == lkey)
			return mr->pd == pd;
	}
	return false;
}

bool is_registered(const struct ibv_sge *segment, unsigned int access)
{
	list_for_each(node, &mr_records) {
		const struct mr_record *record = container_of(node, struct mr_record, link);
		uint64_t start = (uintptr_t)record->mr->addr;

		if (record->mr->lkey == segment->lkey)
			return (record->access & access) == access && segment->addr >= start &&
			       segment->addr + segment->length <= start + record->mr->length;
	}
	return false;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				unsigned int access)
{
	struct ibv_mr *mr = REAL(ibv_reg_mr_iova2, "IBVERBS_1.8")(pd, addr, length, iova, access);

	if (!mr)
		return NULL;
	int state = enter();

	remember(mr, access, NULL);
	leave(state);
	return mr;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

static int deregister(struct mr_record *record)
{
	int error = VERBS(ibv_dereg_mr)(record->mr);

	if (error)
		return error;
	list_remove(&record->link);
	free(record);
	return 0;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	int state = enter();
	int error = EINVAL;

	list_for_each(node, &mr_records)
		if (container_of(node, struct mr_record, link)->mr == mr)
			error = deregister(container_of(node, struct mr_record, link));
	leave(state);
	return error;
}

struct ibv_mw *device_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	if (!has(NO_WINDOWS))
		return driver.alloc_mw(pd, type);
	errno = EOPNOTSUPP;
	return NULL;
}

int device_dealloc_mw(struct ibv_mw *mw)
{
	int state = enter();
	int error = driver.dealloc_mw(mw);

	list_for_each(node, &mr_records)
		if (!error && container_of(node, struct mr_record, link)->window == mw)
			deregister(container_of(node, struct mr_record, link));
	leave(state);
	return error;
}

/* Soft-RoCE checks an access only against the window's region, so each window gets its own. */
int prepare_bind(struct ibv_mw *mw, struct ibv_mw_bind_info *range)
{
	const unsigned int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND;
	const struct ibv_sge asked = { range->addr, (uint32_t)range->length, range->mr->lkey };

	if (has(LIMITS_BINDS) && range->length > LONGEST_BIND)
		return EOPNOTSUPP;
	if (!is_registered(&asked, IBV_ACCESS_MW_BIND))
		return 0; /* the bind is to fail */
	range->mr = REAL(ibv_reg_mr_iova2, "IBVERBS_1.8")(mw->pd, (void *)(uintptr_t)range->addr,
							  range->length, range->addr, access);
	if (!range->mr)
		return errno;
	remember(range->mr, access, mw);
	return 0;
}

int device_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_mw_bind changed = *bind;
	int state = enter();
	int error = prepare_bind(mw, &changed.bind_info);

	if (!error)
		error = driver.bind_mw(qp, mw, &changed);
	leave(state);
	return error;
}
