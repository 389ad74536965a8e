"""What the benchmark runs, and what it makes of the figures."""
import dataclasses
import os

MIB = 1 << 20
TCP_SIZES = (8, 64, 512, 4096, 32768, 262144, MIB)
VERBS_SIZES = (8, 4096, 65536, MIB)
CLOSE = 25  # rounds, for a ratio that lies within the noise of its target
CROWD = 4  # processes for each core
OURS, RAW, REFERENCE, UCX, LIBFABRIC = "dapl-ng", "raw", "reference", "UCX", "libfabric"
HANDSHAKES = ("scm", "ucm")  # besides rdma_cm
ON_VERBS = (OURS, REFERENCE, RAW)


@dataclasses.dataclass
class Trial:
    """One measure, taken by each contender in turn, `rounds` times."""
    place: str  # tcp: loopback; verbs: two lab hosts; lone: one lab host with two CPUs
    name: str
    measure: str
    contenders: tuple
    size: int = 8
    count: int = 1
    milliseconds: int = 300
    processes: int = 1
    waits: bool = False
    pinned: bool = True
    rounds: int = 9
    handshake: str = None

    @property
    def key(self):
        return f"{self.place}/{self.name}"

    @property
    def has_server(self):
        return self.measure not in ("threads", "open", "register", "counted")


def tcp_trials():
    def trial(name, measure, *peers, **settings):
        return Trial("tcp", name, measure, (OURS, *peers), **settings)

    for size in TCP_SIZES:
        rounds = CLOSE if size in (8, MIB) else 3
        yield trial(f"latency {size}", "send-latency", RAW, UCX, LIBFABRIC, size=size, rounds=rounds)
        yield trial(f"sends {size}", "send-stream", RAW, UCX, size=size, rounds=rounds)
    yield trial("write latency", "write-latency", UCX)
    yield trial(f"writes {MIB}", "write-stream", UCX, size=MIB, rounds=CLOSE)
    yield trial("footprint", "footprint", count=10000, rounds=1)
    for count in (1000, 10000):
        yield trial(f"scale {count}", "scale", RAW, count=count, rounds=5)
        yield trial(f"register {count}", "register", count=count)
    for count in (1, 2):
        yield trial(f"threads {count}", "threads", count=count, pinned=False, rounds=5)
    for mode in ("polling", "waiting"):
        for name, pairs in (("pair", 1), ("crowd", CROWD * len(os.sched_getaffinity(0)) // 2)):
            yield trial(f"{name} {mode}", "send-latency", RAW, processes=min(pairs, 128), rounds=3,
                        waits=mode == "waiting", pinned=False, milliseconds=600)


def verbs_trials():
    def trial(name, measure, contenders=ON_VERBS, place="verbs", rounds=3, **settings):
        return Trial(place, name, measure, contenders, rounds=rounds, pinned=False, **settings)

    for size in VERBS_SIZES:
        yield trial(f"latency {size}", "send-latency", size=size, rounds=CLOSE if size == 8 else 3)
        yield trial(f"writes {size}", "write-stream", size=size, rounds=9 if size == MIB else 3)
    for name, pairs in (("pair", 1), ("crowd", CROWD)):
        yield trial(f"{name} waiting", "send-latency", (OURS, RAW), processes=pairs, waits=True)
    yield trial("cycle", "cycle", count=100, rounds=CLOSE)
    yield trial("open", "open", count=30, rounds=CLOSE)
    yield trial("stopped", "stopped", count=30)
    yield trial("connect 500", "connect", count=500, rounds=9)
    yield trial("scale 1000", "scale", count=1000)
    yield trial("connect 5000", "connect", count=5000, rounds=3)
    yield trial("scale 10000", "scale", (OURS, RAW), count=10000, rounds=1)
    for count in (1000, 10000):
        yield trial(f"register {count}", "register", (OURS, RAW), count=count)
    yield trial("counted", "counted", (OURS, REFERENCE), "lone", rounds=1, count=20)
    for count in (1, 2):
        yield trial(f"threads {count}", "threads", (OURS, RAW), "lone", count=count)
    for name in HANDSHAKES:
        both = {"contenders": (OURS, REFERENCE), "handshake": name}
        yield trial(f"{name} cycle", "cycle", count=100, rounds=9, **both)
        yield trial(f"{name} connect 500", "connect", count=500, rounds=9, **both)
        yield trial(f"{name} counted", "counted", (OURS,), "lone", 1, count=20, handshake=name)


def trials(quick):
    """Quick runs keep one small trial of each measure in each place."""
    chosen = [*tcp_trials(), *verbs_trials()]
    if not quick:
        return chosen
    firsts = {(t.place, t.measure, t.processes > 1, t.handshake): t for t in reversed(chosen)}
    return [dataclasses.replace(t, count=min(t.count, 2), milliseconds=min(t.milliseconds, 30)
                                if t.measure != "counted" else t.milliseconds, rounds=1)
            for t in reversed(firsts.values())]


@dataclasses.dataclass
class Target:
    """Our figure over the other's is at most, or at least, `bound`."""
    other: str  # a contender; "peers" for the better of UCX and libfabric; None for a bare bound
    at_most: float = None
    at_least: float = None
    trial: str = None  # where the other's figure comes from, if not from the row's own trial
    called: str = None


@dataclasses.dataclass
class Row:
    label: str
    trial: str
    figure: str
    targets: tuple = ()
    borrowed: dict = dataclasses.field(default_factory=dict)  # contender: another trial


def faster(other, times):
    """For a time: we take at most one `times`th."""
    return Target(other, at_most=1 / times)


def scaling(place, label, name, figure):
    """The cost of each object may grow by half from 1,000 of them to 10,000."""
    small = f"{place}/{name} 1000"
    return (Row(f"{label}, at 1,000", small, figure),
            Row(f"{label}, at 10,000", f"{place}/{name} 10000", figure,
                (Target(OURS, at_most=1.5, trial=small, called="at 1,000"),)))


def scaling_rows(place):
    return (*scaling(place, "Connect, µs each", "scale", "connect"),
            *scaling(place, "Abrupt close, µs each", "scale", "close"),
            *scaling(place, "Register and free, µs each", "register", "register"),
            *scaling(place, "Latency among idle connections, µs", "scale", "latency"))


def thread_rows(place):
    one, two = f"{place}/threads 1", f"{place}/threads 2"
    return (Row("One thread, messages/s", one, "rate"),
            Row("Two threads, messages/s", two, "rate",
                (Target(OURS, at_least=1.5, trial=one, called="one thread"),)))


def crowd_rows(place, mode):
    pair = f"{place}/pair {mode}"
    return (Row(f"One pair, {mode}, round trips/s", pair, "trips"),
            Row(f"{CROWD} processes a core, {mode}, round trips/s", f"{place}/crowd {mode}", "trips",
                (Target(OURS, at_least=0.5, trial=pair, called="one pair"),)))


def counted_row(label, figure):
    return Row(f"Instructions: {label}", "lone/counted", figure, (faster(REFERENCE, 1.6),))


def handshake_rows(name):
    same = (Target(OURS, at_most=1, trial="lone/counted", called="rdma_cm"),)
    calls = {"post_send": "post_send", "post_recv": "post_recv", "dequeue, one waiting": "lone_dequeue"}
    return (Row(f"{name}: connect, abrupt disconnect, free, µs", f"verbs/{name} cycle", "cycle",
                (faster(REFERENCE, 2),)),
            Row(f"{name}: 500 connects at once, µs each", f"verbs/{name} connect 500", "connect",
                (faster(REFERENCE, 1.2),)),
            *(Row(f"{name}: instructions: {label}", f"lone/{name} counted", figure, same)
              for label, figure in calls.items()))


STORM = (faster(REFERENCE, 1.1), Target(RAW, at_most=1.25))
BULK = (Target(RAW, at_least=0.9), Target("peers", at_least=1))
PING_PONG = f"tcp/latency {MIB}"  # fi_pingpong has no stream

TABLES = {
    "Verbs": (ON_VERBS, (
        counted_row("post_send", "post_send"),
        counted_row("post_recv", "post_recv"),
        counted_row("dequeue, 16 waiting", "dequeue"),
        counted_row("dequeue, one waiting", "lone_dequeue"),
        counted_row("empty dequeue", "empty_dequeue"),
        Row("Connect, abrupt disconnect, free, µs", "verbs/cycle", "cycle",
            (faster(REFERENCE, 2), Target(RAW, at_most=1.15))),
        Row("500 connects at once, µs each", "verbs/connect 500", "connect", STORM),
        Row("5,000 connects at once, µs each", "verbs/connect 5000", "connect", STORM),
        Row("Abrupt close with 1,000, µs each", "verbs/scale 1000", "close", (faster(REFERENCE, 6),)),
        Row("With 30, the peer stopped, µs each", "verbs/stopped", "close", (faster(REFERENCE, 50),)),
        Row("Open and close, µs", "verbs/open", "open", (faster(REFERENCE, 3),)),
        Row("8-byte latency, µs", "verbs/latency 8", "latency", (Target(RAW, at_most=1.1),)),
        Row("1 MiB writes, MB/s", f"verbs/writes {MIB}", "bandwidth", (Target(RAW, at_least=0.9),)),
        *scaling_rows("verbs"), *thread_rows("lone"), *crowd_rows("verbs", "waiting"))),
    "Handshakes": ((OURS, REFERENCE), (*handshake_rows("scm"), *handshake_rows("ucm"))),
    "TCP": ((OURS, RAW, UCX, LIBFABRIC), (
        Row("8-byte latency, polling, µs", "tcp/latency 8", "latency",
            (Target(RAW, at_most=1.35), faster("peers", 1.2))),
        Row("Write latency, polling memory, µs", "tcp/write latency", "latency",
            (Target(UCX, at_most=1),)),
        Row("8-byte rate, 64 in flight, million/s", "tcp/sends 8", "rate", (Target(UCX, at_least=10),)),
        Row("1 MiB sends, MB/s", f"tcp/sends {MIB}", "bandwidth", BULK, {LIBFABRIC: PING_PONG}),
        Row("1 MiB writes, MB/s", f"tcp/writes {MIB}", "bandwidth", BULK,
            {RAW: f"tcp/sends {MIB}", LIBFABRIC: PING_PONG}),
        Row("10,000 connections: KiB each", "tcp/footprint", "memory", (Target(None, at_most=8),)),
        Row("Descriptors each", "tcp/footprint", "descriptors", (Target(None, at_most=1),)),
        Row("CPU when idle, %", "tcp/footprint", "idle", (Target(None, at_most=0.1),)),
        *scaling_rows("tcp"), *thread_rows("tcp"),
        *crowd_rows("tcp", "polling"), *crowd_rows("tcp", "waiting"))),
}

# Title, axis, trial for each size, figure, sizes.
CHARTS = (
    ("TCP on loopback: latency", "µs", "tcp/latency {}", "latency", TCP_SIZES),
    ("TCP on loopback: sends", "MB/s", "tcp/sends {}", "bandwidth", TCP_SIZES),
    ("Emulated Soft-RoCE: latency", "µs", "verbs/latency {}", "latency", VERBS_SIZES),
    ("Emulated Soft-RoCE: writes", "MB/s", "verbs/writes {}", "bandwidth", VERBS_SIZES),
)
