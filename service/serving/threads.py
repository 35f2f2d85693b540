"""The thread on which models compute."""

from concurrent.futures import ThreadPoolExecutor

import torch


def device_thread() -> ThreadPoolExecutor:
    """The only thread of this process that shares its work between the cores.

    OpenMP makes a team for each thread that does. With more threads than cores in its teams, it puts them to sleep
    between one product and the next, and waking them takes longer than a product.
    """
    thread, cores = ThreadPoolExecutor(1, "device"), torch.get_num_threads()
    thread.submit(torch.get_num_threads)  # a thread's first such call sets it to the process's latest choice
    thread.submit(torch.set_num_threads, cores).result()
    torch.set_num_threads(1)  # for this thread, and those yet to use torch
    return thread
