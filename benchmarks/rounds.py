"""Timing contestants in turn, so that a host's changing mood falls on all of them alike."""

import statistics
import time
from collections.abc import Callable, Mapping

Contestants = Mapping[str, Callable[[], object]]
Round = dict[str, float]


def race(contestants: Contestants, rounds: int, pause: float = 0) -> list[Round]:
    """Each round's seconds. The pause before each run lets the last one's threads and processes settle."""

    def seconds(run: Callable[[], object]) -> float:
        time.sleep(pause)
        started = time.perf_counter()
        run()
        return time.perf_counter() - started

    return [{name: seconds(run) for name, run in contestants.items()} for _ in range(rounds)]


def report(title: str, rounds: list[Round], ours: list[str]) -> None:
    """Median times, and for ours the ratio to the fastest of the others, taken round by round."""
    print(title)
    for name in rounds[0]:
        line = f"  {name:20} {statistics.median(times[name] for times in rounds):8.3f} s"
        if name in ours:
            ratios = [min(times[peer] for peer in times if peer not in ours) / times[name] for times in rounds]
            line += f" {statistics.median(ratios):6.2f} x ({min(ratios):.2f} to {max(ratios):.2f})"
        print(line, flush=True)
