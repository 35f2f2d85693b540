"""The calls that a model answers. A key of any scope may make them.

Each function takes only the `Request`, and no dependencies, since `ShortcutMiddleware` calls it directly.
"""

import random
from functools import partial
from typing import Any

import numpy as np
from fastapi import APIRouter, Depends, Request, Response
from numpy.typing import NDArray

from hypnic.data.writers.rows import label_name
from hypnic.errors import Mismatch
from hypnic.model.model import Pass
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
)
from hypnic.service.http.auth import bearer
from hypnic.service.serving.answer import Answer
from hypnic.service.serving.call import Call, admit
from hypnic.service.serving.formats import CSV, JSON, NUMBER_FORMATS, PARQUET, ROW_FORMATS, TSV, XLSX
from hypnic.service.serving.signature import Signature

router = APIRouter(prefix="/v1/models", tags=["inference"], dependencies=[Depends(bearer)])

SAMPLE = Signature(SampleRequest, SeededRows, ROW_FORMATS)
RECONSTRUCT = Signature(ReconstructRequest, RowsReply, ROW_FORMATS)
IMPUTE = Signature(ImputeRequest, SeededRows, ROW_FORMATS)
ENCODE = Signature(RowsRequest, Codes, NUMBER_FORMATS, returns_files=False)
CLASSIFY = Signature(RowsRequest, Classification, NUMBER_FORMATS)
SCORE = Signature(RowsRequest, Scores, NUMBER_FORMATS)


@router.post("/{id}/sample", **SAMPLE.openapi())
async def sample(request: Request) -> Response:
    """New rows, of one label or of any. The same request with the same seed gives the same rows."""
    call = await admit(request, SAMPLE)
    options = call.options
    seed = _choose_seed(options.seed)
    as_records = _wants_records(call, default=isinstance(options.clamp, dict))
    labelled = _wants_labels(call, as_records)
    sampling = {name: getattr(options, name) for name in ("label", "steps", "temperature", "output", "clamp", "offset")}
    prepare = partial(call.model.prepare_sample, options.count, seed=seed, labelled=labelled, **sampling)
    result = await call.run(options.count, prepare)
    if not labelled:
        return await call.reply(_rows_answer(call, result, as_records, seed=seed))
    answer = _rows_answer(call, result.rows, as_records, seed=seed)
    return await call.reply(answer._replace(labels=result.labels, label_name=label_name(call.model.transform)))


@router.post("/{id}/reconstruct", **RECONSTRUCT.openapi())
async def reconstruct(request: Request) -> Response:
    """Up to the top hidden layer and down again, with no sampling."""
    call = await admit(request, RECONSTRUCT)
    as_records = _wants_records(call, default=call.body.sent_records)
    rows = await _run_pass(call, "reconstruct")
    answer = _rows_answer(call, rows, as_records)
    if call.body.original and call.unknown is not None:
        answer = answer._replace(new_cells=~call.unknown)
    return await call.reply(answer)


@router.post("/{id}/impute", **IMPUTE.openapi())
async def impute(request: Request) -> Response:
    """The rows, with each missing cell filled in from the others in its row."""
    call = await admit(request, IMPUTE)
    options = call.options
    seed = _choose_seed(options.seed)
    as_records = _wants_records(call, default=call.body.sent_records)
    imputing = {name: getattr(options, name) for name in ("steps", "offset", "expected")}
    rows = await call.run(len(call.rows.values), partial(call.model.prepare_impute, call.rows, seed=seed, **imputing))
    answer = _rows_answer(call, rows, as_records, seed=seed)
    if call.body.original:
        answer = answer._replace(new_cells=np.isnan(call.rows.values))
    return await call.reply(answer)


@router.post("/{id}/encode", **ENCODE.openapi())
async def encode(request: Request) -> Response:
    """The probabilities of the top hidden layer."""
    call = await admit(request, ENCODE)
    codes = await _run_pass(call, "encode")
    return await call.reply(Answer("rows", codes))


@router.post("/{id}/classify", **CLASSIFY.openapi())
async def classify(request: Request) -> Response:
    """Each row's likeliest label, and its probability for every label."""
    call = await admit(request, CLASSIFY)
    probabilities = await _run_pass(call, "classify")
    classes = call.model.transform.classes
    labels = np.array(call.model.likeliest(probabilities), object)
    return await call.reply(Answer("probabilities", probabilities, classes, {"classes": classes}, labels=labels))


@router.post("/{id}/score", **SCORE.openapi())
async def score(request: Request) -> Response:
    """Each row's free energy. The lower it is, the more familiar the row."""
    call = await admit(request, SCORE)
    free_energies = await _run_pass(call, "free_energy")
    return await call.reply(Answer("free_energy", free_energies, column_names=["free_energy"]))


async def _run_pass(call: Call[Any], operation: Pass) -> NDArray[Any]:
    result: NDArray[Any] = await call.run(len(call.rows.values), partial(call.model.prepare_pass, operation, call.rows))
    return result


def _rows_answer(call: Call[Any], rows: NDArray[Any], as_records: bool, **other_fields: Any) -> Answer:
    """Return the answer for rows that are in the model's own columns."""
    names = call.model.transform.column_names
    return Answer("rows", rows, names, other_fields, are_rows=True, as_records=as_records, across=call.options.across)


def _wants_labels(call: Call[SampleRequest], as_records: bool) -> bool:
    """Return whether samples come with their labels. Tables do, and arrays keep their shape, even as text."""
    transform = call.model.transform
    if not transform.classes or call.options.answer_only:
        return False
    if call.format in (CSV, TSV):
        return bool(transform.column_names or transform.other_columns)
    return call.format in (PARQUET, XLSX) or (call.format is JSON and as_records)


def _choose_seed(given: int | None) -> int:
    return random.getrandbits(32) if given is None else given


def _wants_records(call: Call[Any], *, default: bool) -> bool:
    """Return whether to key the reply's rows by column name."""
    records: bool | None = call.options.records
    if records and not call.model.transform.column_names:
        raise Mismatch("records: The model's columns have no names.")
    return default if records is None else records
