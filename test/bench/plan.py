"""What the benchmark runs."""
import dataclasses
import functools
import os

MIB = 1 << 20
HOST_SIZES = (8, 512, 4096, 65536, MIB)
SWEEP = tuple(512 << step for step in range(8))  # up to 64 KiB
MTUS = {"tcp": 1500, "jumbo": 9000}  # the places with a veth pair
VERBS_SIZES = (8, 4096, 65536, MIB)
CLOSE = 25  # rounds, for a ratio that lies within the noise of its target
CROWD = 4  # processes for each core
OURS, RAW, REFERENCE, UCX, LIBFABRIC = "dapl-ng", "raw", "reference", "UCX", "libfabric"
NO_SHM, NO_CRC = "over TCP", "no CRC"  # ours, with one setting changed
PERFTEST, PINGPONG = "ucx_perftest", "fi_pingpong"  # the peers' own tools
HANDSHAKES = ("scm", "ucm")  # besides rdma_cm
ON_VERBS = (OURS, REFERENCE, RAW)


@dataclasses.dataclass
class Trial:
    """One measure, taken by each contender in turn, `rounds` times."""
    # host: one network namespace; tcp and jumbo: two, on a veth pair; verbs: two lab hosts;
    # lone: one lab host with two CPUs
    place: str
    name: str
    measure: str
    contenders: tuple
    size: int = 8
    count: int = 1
    milliseconds: int = 300
    processes: int = 1  # at each end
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


def local_trial(place, name, measure, *others, milliseconds=150, **settings):
    return Trial(place, name, measure, (OURS, *others), milliseconds=milliseconds, **settings)


def all_to_all(place, *others):
    return local_trial(place, "all-to-all", "all-to-all", *others, UCX, LIBFABRIC, size=1024,
                       processes=4, pinned=False, rounds=5)


def host_trials():
    trial = functools.partial(local_trial, "host")
    for size in HOST_SIZES:
        rounds = 9 if size in (8, MIB) else 3
        others = (NO_SHM, UCX, PERFTEST, LIBFABRIC)
        yield trial(f"latency {size}", "send-latency", *others, *[PINGPONG] * (size == 8),
                    size=size, rounds=9 if size == 8 else 3)
        yield trial(f"sends {size}", "send-stream", *others, size=size, rounds=rounds)
    for name, measure in (("writes", "write-stream"), ("reads", "read-stream")):
        yield trial(f"{name} {MIB}", measure, RAW, PERFTEST, LIBFABRIC, size=MIB)
    yield trial("write latency", "write-latency", NO_SHM)
    yield trial("unaided latency", "unaided-latency", NO_SHM, rounds=5)
    yield all_to_all("host", NO_SHM)
    yield trial("footprint", "footprint", NO_SHM, count=1000, rounds=1, milliseconds=300)
    yield trial("scale 1000", "scale", NO_SHM, count=1000)
    yield trial("cycle", "cycle", NO_SHM, count=500)


def veth_trials(place):
    trial = functools.partial(local_trial, place)
    peers = (UCX, PERFTEST, LIBFABRIC)
    yield trial("latency 8", "send-latency", RAW, *peers, PINGPONG)
    yield trial("sends 8", "send-stream", RAW, *peers, rounds=5)
    yield trial("bursts", "bursts", RAW, count=300, rounds=3)
    yield trial(f"sends {MIB}", "send-stream", NO_CRC, RAW, *peers, size=MIB)
    yield trial(f"writes {MIB}", "write-stream", NO_CRC, LIBFABRIC, size=MIB, rounds=5)
    for size in SWEEP:
        brief = {"size": size, "rounds": 5, "milliseconds": 100}
        yield trial(f"sends {size}", "send-stream", *peers, **brief)
        yield trial(f"both ways {size}", "two-way-stream", UCX, LIBFABRIC, **brief)
    yield all_to_all(place)


def tcp_trials():
    trial = functools.partial(local_trial, "tcp", milliseconds=300)
    yield from veth_trials("tcp")
    yield trial("write latency", "write-latency", PERFTEST, rounds=5)
    yield trial("footprint", "footprint", count=10000, rounds=1)
    for count in (1000, 10000):
        yield trial(f"scale {count}", "scale", RAW, count=count, rounds=3)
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
    """Quick runs keep one small trial of each measure in each place, and one at the other MTU."""
    chosen = [*host_trials(), *tcp_trials(), *veth_trials("jumbo"), *verbs_trials()]
    if not quick:
        return chosen
    firsts = {t.place if t.place == "jumbo" else (t.place, t.measure, t.processes > 1, t.handshake): t
              for t in reversed(chosen)}
    return [dataclasses.replace(t, count=min(t.count, 2), milliseconds=min(t.milliseconds, 30)
                                if t.measure != "counted" else t.milliseconds, rounds=1)
            for t in reversed(firsts.values())]
