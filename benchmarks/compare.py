"""Times this checkout against another built one: `python benchmarks/compare.py OTHER [FILTER]`.

Two processes take turns at each case, so that noise reaches both alike.
"""

import multiprocessing
import os
import re
import sys
from multiprocessing.connection import Connection
from pathlib import Path


def serve(checkout: str, connection: Connection) -> None:
    sys.path.insert(0, checkout)
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    import cases
    import peers
    import torch
    from timing import race

    torch.set_num_threads(1)
    peers.skipped.update(["compiled", "jax", "tensorflow"])
    by_name = {case.name: case for case in cases.cpu_targets()}
    connection.send(list(by_name))
    built_name = None
    while name := connection.recv():
        if name != built_name:
            built_name, ours = name, by_name[name].build().ours
        try:
            connection.send(race(ours, rounds=2))
        except AttributeError:  # an older checkout lacks the feature
            connection.send({})


def main(other: str, pattern: str = "") -> None:
    connections = []
    for checkout in (str(Path(__file__).parents[1]), other):
        ours, theirs = multiprocessing.Pipe()
        multiprocessing.Process(target=serve, args=(checkout, theirs), daemon=True).start()
        connections.append(ours)
    names, _ = (connection.recv() for connection in connections)
    print("| Case | Interface | Speed against the other |\n| --- | --- | --- |")
    for name in filter(re.compile(pattern).search, names):
        times: list[list[dict[str, float]]] = [[], []]
        for _ in range(9):
            for connection, results in zip(connections, times):
                connection.send(name)
                results.append(connection.recv())
        for interface in times[1][0]:
            here, there = (min(result[interface] for result in results) for results in times)
            print(f"| {name} | {interface} | {there / here:.2f}x |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
