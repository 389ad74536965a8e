/* The endpoint state table: every call in every state, one case for each cell. */
#define TOPIC "state"
#include "fixture.h"

/* The columns, then the outcomes that are not states. */
enum outcome {
	UNC,
	RES,
	PAS,
	TEN,
	ACT,
	CMP,
	CON,
	DPN,
	DIS,
	STATES,
	BAD,  /* DAT_INVALID_STATE, and nothing changes */
	GONE, /* the EP no longer exists */
	NONE, /* the call cannot be made in this state */
};

static const struct {
	const char *name;
	DAT_EP_STATE state;
	DAT_RETURN_SUBTYPE subtype;
} states[STATES] = {
	{ "unconnected", DAT_EP_STATE_UNCONNECTED, DAT_INVALID_STATE_EP_UNCONNECTED },
	{ "reserved", DAT_EP_STATE_RESERVED, DAT_INVALID_STATE_EP_RESERVED },
	{ "passive_pending", DAT_EP_STATE_PASSIVE_CONNECTION_PENDING,
	  DAT_INVALID_STATE_EP_PASSCONNPENDING },
	{ "tentative_pending", DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING,
	  DAT_INVALID_STATE_EP_TENTCONNPENDING },
	{ "active_pending", DAT_EP_STATE_ACTIVE_CONNECTION_PENDING,
	  DAT_INVALID_STATE_EP_ACTCONNPENDING },
	{ "completion_pending", DAT_EP_STATE_COMPLETION_PENDING,
	  DAT_INVALID_STATE_EP_COMPLPENDING },
	{ "connected", DAT_EP_STATE_CONNECTED, DAT_INVALID_STATE_EP_CONNECTED },
	{ "disconnect_pending", DAT_EP_STATE_DISCONNECT_PENDING, DAT_INVALID_STATE_EP_DISCPENDING },
	{ "disconnected", DAT_EP_STATE_DISCONNECTED, DAT_INVALID_STATE_EP_DISCONNECTED },
};

/* The EP under test, and what holds it in its state. */
struct scene {
	enum outcome from, to;
	bool through_rsp;
	struct end end, other;
	struct listener listener;
	DAT_CR_HANDLE cr;
	struct peer peer;
	struct buffer buffer;
};

/* Reaching each state */

static void start_listening(struct scene *scene)
{
	scene->end = make_end();
	scene->listener = scene->through_rsp ? reserve(scene->end.ep) : make_listener();
}

static void take_request(struct scene *scene)
{
	scene->other = make_end();
	scene->cr = request_from(&scene->other, &scene->listener);
}

static void accept_cr(struct scene *scene)
{
	OK(dat_cr_accept(scene->cr, scene->through_rsp ? DAT_HANDLE_NULL : scene->end.ep, 0, NULL));
}

static struct pair reach_connected(struct scene *scene)
{
	start_listening(scene);
	take_request(scene);
	accept_cr(scene);

	struct pair pair = { .active = scene->other, .passive = scene->end };

	expect_established(&pair);
	return pair;
}

/* A caller that is stopped cannot finish the handshake. */
static void reach_completion_pending(struct scene *scene)
{
	if (is_iwarp_device())
		skip_case("an iWARP device completes a connection as it accepts it");
	start_listening(scene);
	scene->cr = request_from_peer(&scene->peer, &scene->listener);
	stop_peer(&scene->peer);
	accept_cr(scene);
	pause_briefly();
}

static void reach_state(struct scene *scene)
{
	struct pair pair;

	switch (scene->from) {
	case UNC:
		scene->end = make_end();
		break;
	case RES:
	case PAS:
		scene->through_rsp = true;
		start_listening(scene);
		if (scene->from == PAS)
			take_request(scene);
		break;
	case TEN:
		scene->listener = listen_on(make_evd(DAT_EVD_CR_FLAG), DAT_PSP_PROVIDER_FLAG);
		take_request(scene);
		scene->end = adopt_ep(query_cr(scene->cr).local_ep_handle);
		break;
	case ACT:
		scene->end = make_end();
		scene->listener = make_listener();
		scene->cr = request_from(&scene->end, &scene->listener);
		break;
	case CMP:
		reach_completion_pending(scene);
		break;
	case CON:
		reach_connected(scene);
		break;
	case DPN:
		reach_connected(scene);
		stall_sends(&scene->end);
		OK(dat_ep_disconnect(scene->end.ep, DAT_CLOSE_GRACEFUL_FLAG));
		break;
	default:
		pair = reach_connected(scene);
		disconnect_pair(&pair);
	}
	expect_state(&scene->end, states[scene->from].state);
}

/* The calls. Each checks what its success should bring, apart from the new state. */

static void check_return(const struct scene *scene, DAT_RETURN returned)
{
	if (scene->to == BAD)
		FAILS_WITH(returned, DAT_INVALID_STATE, states[scene->from].subtype);
	else
		OK(returned);
}

static void try_connect(struct scene *scene)
{
	struct listener listener = make_listener();

	check_return(scene, connect_with(&scene->end, listener.qual, patience(), 0, NULL));
	if (scene->to != BAD)
		next_request(&listener);
}

static void try_dup_connect(struct scene *scene)
{
	struct pair model = connected_pair();

	check_return(scene, dat_ep_dup_connect(scene->end.ep, model.active.ep, patience(), 0, NULL,
					       DAT_QOS_BEST_EFFORT));
	if (scene->to != BAD)
		next_request(&model.listener);
}

static void try_rsp_create(struct scene *scene)
{
	DAT_RSP_HANDLE rsp;

	check_return(scene, dat_rsp_create(adapter.ia, free_qualifier(), scene->end.ep,
					   make_evd(DAT_EVD_CR_FLAG), &rsp));
}

static void try_rsp_free(struct scene *scene)
{
	OK(dat_rsp_free(scene->listener.sp));
}

/* Completion pending lasts only as long as the handshake, so the two accepts end connected. */
static void try_accept(struct scene *scene)
{
	struct pair pair = pair_of(make_end(), scene->end);
	DAT_CR_HANDLE cr = request_from(&pair.active, &pair.listener);

	if (scene->to == BAD) {
		DAT_RETURN accepted = dat_cr_accept(cr, scene->end.ep, 0, NULL);

		FAILS(accepted, DAT_INVALID_STATE);
		ck_assert_msg(!(accepted & DAT_CLASS_ERROR),
			      "this refusal should lack the error bit");
		pair.passive = make_end();
	}
	accept_request(&pair, cr);
}

static void try_accept_own(struct scene *scene)
{
	struct pair pair = { .active = scene->other, .passive = scene->end };

	OK(dat_cr_accept(scene->cr, DAT_HANDLE_NULL, 0, NULL));
	expect_established(&pair);
	exchange(&pair);
}

static void try_reject(struct scene *scene)
{
	OK(dat_cr_reject(scene->cr, 0, NULL));
	expect_end(&scene->other, DAT_CONNECTION_EVENT_PEER_REJECTED);
}

static void try_disconnect(struct scene *scene, DAT_CLOSE_FLAGS flags)
{
	bool ends = scene->to == DIS && scene->from != DIS;

	if (ends)
		OK(post_recv(&scene->end, all_of(&scene->buffer), 1));
	check_return(scene, dat_ep_disconnect(scene->end.ep, flags));
	if (ends) {
		expect_end(&scene->end, DAT_CONNECTION_EVENT_DISCONNECTED);
		expect_status(scene->end.recv, 1, DAT_DTO_ERR_FLUSHED);
	}
	if (scene->to != BAD)
		expect_quiet(scene->end.connect);
}

static void try_graceful(struct scene *scene)
{
	if (scene->from == CON)
		stall_sends(&scene->end);
	try_disconnect(scene, DAT_CLOSE_GRACEFUL_FLAG);
}

static void try_abrupt(struct scene *scene)
{
	try_disconnect(scene, DAT_CLOSE_ABRUPT_FLAG);
}

static void try_reset(struct scene *scene)
{
	check_return(scene, dat_ep_reset(scene->end.ep));
}

static void try_post_recv(struct scene *scene)
{
	OK(post_recv(&scene->end, all_of(&scene->buffer), 1));
	if (scene->from == DIS)
		expect_status(scene->end.recv, 1, DAT_DTO_ERR_FLUSHED);
	expect_quiet(scene->end.recv);
}

static void try_post_requests(struct scene *scene)
{
	DAT_LMR_TRIPLET local = buffer_segment(&scene->buffer, 0, 8);
	DAT_RMR_TRIPLET remote = remote_part(&scene->buffer, 8, 8);

	if (scene->from == CON)
		OK(post_recv(&scene->other, buffer_segment(&scene->buffer, 16, 8), 0));
	check_return(scene, post_send(&scene->end, local, 0));
	check_return(scene, post_write(&scene->end, local, remote, 1));
	check_return(scene, post_read(&scene->end, local, remote, 2));
	for (int i = 0; i < 3 && scene->to != BAD; i++)
		expect_status(scene->end.request, i,
			      scene->from == DIS ? DAT_DTO_ERR_FLUSHED : DAT_DTO_SUCCESS);
}

static void try_modify(struct scene *scene)
{
	DAT_EP_PARAM param = query_ep(&scene->end);
	DAT_COUNT before = param.ep_attr.max_request_dtos;

	param.ep_attr.max_request_dtos = 4 * before;
	check_return(scene,
		     dat_ep_modify(scene->end.ep, DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS, &param));
	ck_assert_int_eq(query_ep(&scene->end).ep_attr.max_request_dtos > before, scene->to != BAD);
}

static void try_modify_pz(struct scene *scene)
{
	DAT_EP_PARAM param = { .pz_handle = make_pz() };

	check_return(scene, dat_ep_modify(scene->end.ep, DAT_EP_FIELD_PZ_HANDLE, &param));
	ck_assert_ptr_eq(query_ep(&scene->end).pz_handle,
			 scene->to == BAD ? adapter.pz : param.pz_handle);
}

static void try_free(struct scene *scene)
{
	check_return(scene, dat_ep_free(scene->end.ep));
	if (scene->from == CON)
		expect_end(&scene->other, DAT_CONNECTION_EVENT_DISCONNECTED);
	if (scene->from == DPN)
		expect_any_end(&scene->other);
}

static const struct {
	const char *name;
	void (*call)(struct scene *scene);
	enum outcome to[STATES];
} calls[] = {
	/* clang-format off */
	/*                                    UNC   RES   PAS   TEN   ACT   CMP   CON   DPN   DIS */
	{ "connect",     try_connect,       { ACT,  BAD,  BAD,  BAD,  BAD,  BAD,  BAD,  BAD,  BAD } },
	{ "dup_connect", try_dup_connect,   { ACT,  BAD,  BAD,  BAD,  BAD,  BAD,  BAD,  BAD,  BAD } },
	{ "rsp_create",  try_rsp_create,    { RES,  BAD,  BAD,  BAD,  BAD,  BAD,  BAD,  BAD,  BAD } },
	{ "rsp_free",    try_rsp_free,      { NONE, UNC,  PAS,  NONE, NONE, CMP,  CON,  DPN,  DIS } },
	{ "accept",      try_accept,        { CON,  BAD,  BAD,  BAD,  BAD,  BAD,  BAD,  BAD,  BAD } },
	{ "accept_own",  try_accept_own,    { NONE, NONE, CON,  CON,  NONE, NONE, NONE, NONE, NONE } },
	{ "reject",      try_reject,        { NONE, NONE, UNC,  GONE, NONE, NONE, NONE, NONE, NONE } },
	{ "graceful",    try_graceful,      { BAD,  BAD,  BAD,  BAD,  DIS,  DIS,  DPN,  DPN,  DIS } },
	{ "abrupt",      try_abrupt,        { BAD,  BAD,  BAD,  BAD,  DIS,  DIS,  DIS,  DIS,  DIS } },
	{ "reset",       try_reset,         { UNC,  BAD,  BAD,  BAD,  BAD,  BAD,  BAD,  BAD,  UNC } },
	{ "post_recv",   try_post_recv,     { UNC,  RES,  PAS,  TEN,  ACT,  CMP,  CON,  DPN,  DIS } },
	{ "request",     try_post_requests, { BAD,  BAD,  BAD,  BAD,  BAD,  BAD,  CON,  BAD,  DIS } },
	{ "modify",      try_modify,        { UNC,  RES,  PAS,  TEN,  BAD,  BAD,  BAD,  BAD,  BAD } },
	{ "modify_pz",   try_modify_pz,     { UNC,  BAD,  BAD,  TEN,  BAD,  BAD,  BAD,  BAD,  BAD } },
	{ "free",        try_free,          { GONE, BAD,  BAD,  BAD,  GONE, GONE, GONE, GONE, GONE } },
	/* clang-format on */
};

static void set_scene(struct scene *scene)
{
	if (scene->from == CMP)
		scene->peer = start_peer(NULL);
	open_adapter();
	scene->buffer = make_buffer(PAGE);
	reach_state(scene);
}

static const char *name_cell(int cell)
{
	if (calls[cell / STATES].to[cell % STATES] == NONE)
		return NULL;
	return cell_name(calls[cell / STATES].name, states[cell % STATES].name);
}

DEFINE_CASE(call, false, STATES *COUNT_OF(calls), name_cell)
{
	struct scene scene = { .from = row % STATES,
			       .to = calls[row / STATES].to[row % STATES],
			       .through_rsp = calls[row / STATES].call == try_rsp_free };
	DAT_EP_STATE state;

	set_scene(&scene);
	calls[row / STATES].call(&scene);
	if (scene.to == GONE) {
		FAILS(dat_ep_get_status(scene.end.ep, &state, NULL, NULL), DAT_INVALID_HANDLE);
		return;
	}
	expect_state(&scene.end, states[scene.to == BAD ? scene.from : scene.to].state);
	expect_empty(scene.end.connect);
}

BARE_CASE(handshake_ends_completion_pending)
{
	struct scene scene = { .from = CMP };

	set_scene(&scene);
	resume_peer(&scene.peer);
	expect_connection(&scene.end, DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_state(&scene.end, DAT_EP_STATE_CONNECTED);
}

BARE_CASE(lost_caller_ends_completion_pending)
{
	struct scene scene = { .from = CMP };

	set_scene(&scene);
	OK(post_recv(&scene.end, all_of(&scene.buffer), 1));
	kill_peer(&scene.peer);
	expect_end(&scene.end, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
	expect_status(scene.end.recv, 1, DAT_DTO_ERR_FLUSHED);
	expect_quiet(scene.end.connect);
}

BARE_CASE(peer_disconnect_ends_disconnect_pending)
{
	struct scene scene = { .from = DPN };

	set_scene(&scene);
	OK(dat_ep_disconnect(scene.other.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_end(&scene.end, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_quiet(scene.end.connect);
}
