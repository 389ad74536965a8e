/* Giving an id a path that is already known. */
#include <endian.h>

#include "dapl/verbs/cm/rdmacm/rdmacm.h"

enum {
	SELECT_EXACTLY = 2 << 6
};

/* The kernel's path, so that its priority and lifetime carry over. */
struct ibv_path_data path_with_mtu(const struct ibv_sa_path_rec *path, uint8_t mtu)
{
	return (struct ibv_path_data){
		.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL,
		.path = {
			.dgid = path->dgid,
			.sgid = path->sgid,
			.dlid = path->dlid,
			.slid = path->slid,
			.flowlabel_hoplimit =
				htobe32(be32toh(path->flow_label) << 8 | path->hop_limit),
			.tclass = path->traffic_class,
			.reversible_numpath = IBV_PATH_RECORD_REVERSIBLE | 1,
			.pkey = path->pkey,
			.qosclass_sl = htobe16(path->sl),
			.mtu = SELECT_EXACTLY | mtu,
			.rate = SELECT_EXACTLY | path->rate,
			.packetlifetime = SELECT_EXACTLY | path->packet_life_time,
		},
	};
}

int path_set(struct rdma_cm_id *id, struct ibv_path_data *path)
{
	if (rdma_set_option(id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, path, sizeof(*path)))
		return last_error();
	return 0;
}
