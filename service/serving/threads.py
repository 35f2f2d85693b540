"""The thread on which models compute."""

from concurrent.futures import ThreadPoolExecutor

import torch

from hypnic import machine


def device_thread() -> ThreadPoolExecutor:
    """Start the only thread of this process that shares its work between the cores.

    OpenMP makes a team for each thread that does. With more threads than cores in its teams, it puts them to sleep
    between one product and the next, and waking them takes longer than a product.
    """
    team_size = min(torch.get_num_threads(), machine.usable_cores())
    thread = ThreadPoolExecutor(1, "device")
    thread.submit(torch.get_num_threads)  # a thread's first such call sets it to the process's latest choice
    thread.submit(torch.set_num_threads, team_size).result()
    torch.set_num_threads(1)  # for this thread, and those yet to use torch
    return thread
