"""The baseline: FastAPI, plain torch, JSON lists and the model in memory, with no keys, logs, metrics or limits.

python -m benchmarks.serving.baseline MODEL PORT {threads,loop}

With `threads`, calls run side by side in FastAPI's pool, on one core each. With `loop`, they run one at a time on the
event loop, on all the cores. Each is the faster under some loads.
"""

import sys

import numpy as np
import torch
import uvicorn
from fastapi import FastAPI

from benchmarks.serving.plain_net import PlainNet, Rows, SampleRequest


def create_app(net: PlainNet, threads: bool) -> FastAPI:
    def sample(request: SampleRequest) -> Rows:
        return Rows.model_construct(rows=net.sample(torch.full([request.count], request.label), request.steps).tolist())

    def reconstruct(request: Rows) -> Rows:
        return Rows.model_construct(rows=net.reconstruct(torch.from_numpy(np.array(request.rows, "f4"))).tolist())

    async def sample_on_loop(request: SampleRequest) -> Rows:
        return sample(request)

    async def reconstruct_on_loop(request: Rows) -> Rows:
        return reconstruct(request)

    app = FastAPI()
    app.post("/sample")(sample if threads else sample_on_loop)
    app.post("/reconstruct")(reconstruct if threads else reconstruct_on_loop)
    return app


if __name__ == "__main__":
    path, port, mode = sys.argv[1:]
    if mode == "threads":
        torch.set_num_threads(1)
    uvicorn.run(create_app(PlainNet(path), mode == "threads"), host="127.0.0.1", port=int(port), log_level="warning")
