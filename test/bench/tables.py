"""What the benchmark makes of the figures: rows, targets and charts."""
import dataclasses

from plan import (CROWD, HOST_SIZES, LIBFABRIC, MIB, MTUS, NO_CRC, NO_SHM, ON_VERBS, OURS, PERFTEST,
                  PINGPONG, RAW, REFERENCE, SWEEP, UCX, VERBS_SIZES)

PEERS = (UCX, PERFTEST, LIBFABRIC, PINGPONG)


@dataclasses.dataclass
class Target:
    """Our figure over the other's is at most, or at least, `bound`."""
    other: object  # a contender; a tuple of them, for the best; None for a bare bound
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
    ours: str = OURS  # the contender that fills our column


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
LEVEL = Target(PEERS, at_least=1)


def host_bulk_row(name, borrowed):
    """ucx_perftest is a case of its own: UCX allocates its buffers in shared memory."""
    return Row(f"1 MiB {name}, MB/s", f"host/{name} {MIB}", "bandwidth",
               (Target(RAW, at_least=0.9), Target((UCX, LIBFABRIC), at_least=1),
                Target(PERFTEST, at_least=1)),
               {contender: f"host/{trial} {MIB}" for contender, trial in borrowed.items()})


HOST_ROWS = (
    Row("8-byte latency, polling, µs", "host/latency 8", "latency",
        (Target((UCX, PERFTEST), at_most=1.5), Target((LIBFABRIC, PINGPONG), at_most=1))),
    Row("8-byte rate, 64 in flight, million/s", "host/sends 8", "rate",
        (Target((UCX, PERFTEST), at_least=0.6),)),
    host_bulk_row("sends", {RAW: "writes"}),
    host_bulk_row("writes", {UCX: "sends"}),
    host_bulk_row("reads", {UCX: "sends"}),
    Row("Write latency, polling memory, µs", "host/write latency", "latency",
        (Target(NO_SHM, at_most=1),)),
    Row("The same, reaping only after the answer, µs", "host/unaided latency", "latency",
        (Target(NO_SHM, at_most=1),)),
    Row("8 processes, all to all, 1 KiB, µs a round", "host/all-to-all", "round", (faster(NO_SHM, 3),)),
    Row("1,000 idle connections: KiB each", "host/footprint", "memory", (Target(None, at_most=32),)),
    Row("Descriptors each", "host/footprint", "descriptors", (Target(None, at_most=2),)),
    Row("CPU when idle, %", "host/footprint", "idle", (Target(None, at_most=0.1),)),
    Row("Latency of one more among them, µs", "host/scale 1000", "latency",
        (Target(OURS, at_most=1.5, trial="host/latency 8", called="alone"),)),
    Row("Connect, abrupt disconnect, free, µs", "host/cycle", "cycle", (Target(NO_SHM, at_most=2),)))


def veth_bulk_rows(place, name, borrowers):
    trial = f"{place}/{name} {MIB}"
    borrowed = dict.fromkeys(borrowers, f"{place}/sends {MIB}")
    return (Row(f"1 MiB {name}, MB/s", trial, "bandwidth", (LEVEL,), borrowed),
            Row(f"1 MiB {name}, CRC off, MB/s", trial, "bandwidth", (Target(PEERS, at_least=1.15),),
                borrowed, ours=NO_CRC))


def veth_rows(place):
    return (Row("8-byte latency, polling, µs", f"{place}/latency 8", "latency",
                (Target(RAW, at_most=1.3), Target(PEERS, at_most=1))),
            Row("8-byte rate, 64 in flight, million/s", f"{place}/sends 8", "rate",
                (Target((UCX, PERFTEST), at_least=5),)),
            Row("Slowest send of a burst, median, µs", f"{place}/bursts", "delay_median"),
            Row("Slowest send of a burst, 99th percentile, µs", f"{place}/bursts", "delay_p99",
                (Target(None, at_most=100),)),
            *veth_bulk_rows(place, "sends", ()),
            *veth_bulk_rows(place, "writes", (RAW, UCX, PERFTEST)),
            Row("8 processes, all to all, 1 KiB, µs a round", f"{place}/all-to-all", "round"))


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
    "One host": ((OURS, NO_SHM, RAW, *PEERS), HOST_ROWS),
    "TCP": ((OURS, RAW, *PEERS), (
        *veth_rows("tcp"),
        Row("Write latency, polling memory, µs", "tcp/write latency", "latency",
            (Target(PERFTEST, at_most=1),)))),
    "TCP at MTU 9000": ((OURS, RAW, *PEERS), veth_rows("jumbo")),
    "TCP at scale": ((OURS, RAW), (
        Row("10,000 connections: KiB each", "tcp/footprint", "memory", (Target(None, at_most=8),)),
        Row("Descriptors each", "tcp/footprint", "descriptors", (Target(None, at_most=1),)),
        Row("CPU when idle, %", "tcp/footprint", "idle", (Target(None, at_most=0.1),)),
        *scaling_rows("tcp"), *thread_rows("tcp"),
        *crowd_rows("tcp", "polling"), *crowd_rows("tcp", "waiting"))),
}

# The table of sizes has a column for each of these: its heading, and the trial for each size.
SWEEP_TITLE = "TCP by size"
SWEEPS = {f"MTU {mtu}, {label}": f"{place}/{name} {{}}" for place, mtu in MTUS.items()
          for label, name in (("one way", "sends"), ("both ways", "both ways"))}
SWEEP_TARGET = Target(PEERS, at_least=0.9)
DIP = 0.95  # of the best smaller size: a level curve varies by this much

# For each file, its panels: title, axis, trial for each size, figure, sizes.
CHARTS = {
    "performance.svg": (
        ("One host: latency", "µs", "host/latency {}", "latency", HOST_SIZES),
        ("One host: sends", "MB/s", "host/sends {}", "bandwidth", HOST_SIZES),
        *((f"TCP, {title}", "MB/s", trial, "bandwidth", SWEEP) for title, trial in SWEEPS.items())),
    "performance-verbs.svg": (
        ("Emulated Soft-RoCE: latency", "µs", "verbs/latency {}", "latency", VERBS_SIZES),
        ("Emulated Soft-RoCE: writes", "MB/s", "verbs/writes {}", "bandwidth", VERBS_SIZES)),
}
