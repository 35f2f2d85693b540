"""The same net behind LitServe, with its batching and its faster queue on.

python -m benchmarks.serving.lit MODEL PORT
"""

import sys

import litserve
import numpy as np
import torch
from fastapi import Response
from torch import Tensor

from benchmarks.serving.plain_net import PlainNet, Rows, SampleRequest

BATCH, BATCH_SECONDS = 16, 0.002  # half the clients, so that one batch is read and written while another is computed


class _Batched(litserve.LitAPI):
    def __init__(self, path: str, api_path: str) -> None:
        super().__init__(max_batch_size=BATCH, batch_timeout=BATCH_SECONDS, api_path=api_path)
        self.path = path

    def setup(self, device: str) -> None:
        self.net = PlainNet(self.path)

    def batch(self, inputs: list) -> list:
        return inputs

    def unbatch(self, output: tuple[Tensor, ...]) -> list[Tensor]:
        return list(output)

    def encode_response(self, output: Tensor) -> Response:
        # A dict would go through FastAPI's jsonable_encoder, cell by cell.
        return Response(Rows.model_construct(rows=output.tolist()).model_dump_json(), media_type="application/json")


class Sample(_Batched):
    def decode_request(self, request: SampleRequest) -> SampleRequest:
        return request

    def predict(self, requests: list[SampleRequest]) -> tuple[Tensor, ...]:
        counts = [request.count for request in requests]
        labels = torch.tensor([request.label for request in requests]).repeat_interleave(torch.tensor(counts))
        return self.net.sample(labels, max(request.steps for request in requests)).split(counts)


class Reconstruct(_Batched):
    def decode_request(self, request: Rows) -> Tensor:
        return torch.from_numpy(np.array(request.rows, "f4"))

    def predict(self, requests: list[Tensor]) -> tuple[Tensor, ...]:
        return self.net.reconstruct(torch.cat(requests)).split([len(rows) for rows in requests])


if __name__ == "__main__":
    path, port = sys.argv[1:]
    apis = [Sample(path, "/sample"), Reconstruct(path, "/reconstruct")]
    server = litserve.LitServer(apis, accelerator="cpu", timeout=False, fast_queue=True)
    server.run("127.0.0.1", port, num_api_servers=1, log_level="warning", generate_client_file=False)
