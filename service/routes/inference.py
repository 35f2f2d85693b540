import random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypnic.errors import Mismatch
from hypnic.schemas.calls import (
    Classification,
    Codes,
    ImputeRequest,
    ReconstructRequest,
    RowsReply,
    RowsRequest,
    SampleRequest,
    Scores,
    SeededRows,
    Shaped,
)
from hypnic.service.serving.call import Call
from hypnic.service.serving.forms import OF_NUMBERS, OF_ROWS, Answer
from hypnic.service.serving.route import Calls

calls = Calls()


@calls.add(SampleRequest, SeededRows, OF_ROWS)
async def sample(call: Call[SampleRequest]) -> Answer:
    """New rows, of one label or of any. The same request with the same seed gives the same rows."""
    asked, seed = call.request, _seed(call.request.seed)
    records = _wants_records(call, asked, isinstance(asked.clamp, dict))
    options = {name: getattr(asked, name) for name in ("label", "steps", "temperature", "output", "clamp")}
    rows = await call.fill(asked.count, lambda: call.model.order(asked.count, seed=seed, **options))
    return Answer("rows", rows, call.model.transform.column_names, {"seed": seed}, records, across=asked.across)


@calls.add(ReconstructRequest, RowsReply, OF_ROWS)
async def reconstruct(call: Call[ReconstructRequest]) -> Answer:
    """Up to the top hidden layer and down again, with no sampling."""
    asked, records = call.request, _wants_records(call, call.request, call.records)
    rows = await _ask(call, "reconstruct")
    return Answer("rows", rows, call.model.transform.column_names, records=records, across=asked.across)


@calls.add(ImputeRequest, SeededRows, OF_ROWS)
async def impute(call: Call[ImputeRequest]) -> Answer:
    """The rows, with each missing cell filled in from the others in its row."""
    asked, seed, records = call.request, _seed(call.request.seed), _wants_records(call, call.request, call.records)
    rows = await _ask(call, "impute", steps=asked.steps, seed=seed)
    return Answer("rows", rows, call.model.transform.column_names, {"seed": seed}, records, across=asked.across)


@calls.add(RowsRequest, Codes, OF_NUMBERS)
async def encode(call: Call[RowsRequest]) -> Answer:
    """The probabilities of the top hidden layer."""
    return Answer("rows", await _ask(call, "encode"), None)


@calls.add(RowsRequest, Classification, OF_NUMBERS)
async def classify(call: Call[RowsRequest]) -> Answer:
    """Each row's likeliest label, and its probability for every label."""
    probabilities, classes = await _ask(call, "classify"), call.model.transform.classes
    labels = np.array(call.model.likeliest(probabilities), object)
    return Answer("probabilities", probabilities, classes, {"classes": classes}, labels=labels)


@calls.add(RowsRequest, Scores, OF_NUMBERS)
async def score(call: Call[RowsRequest]) -> Answer:
    """Each row's free energy. The lower it is, the more familiar the row."""
    return Answer("free_energy", await _ask(call, "free_energy"), ["free_energy"])


async def _ask(call: Call[Any], question: Any, **options: Any) -> NDArray[Any]:
    return await call.fill(len(call.rows.values), lambda: call.model.ask(question, call.rows, **options))


def _seed(given: int | None) -> int:
    return random.getrandbits(32) if given is None else given


def _wants_records(call: Call[Any], asked: Shaped, came_so: bool) -> bool:
    if asked.records and not call.model.transform.column_names:
        raise Mismatch("records: The model's columns have no names.")
    return came_so if asked.records is None else asked.records
