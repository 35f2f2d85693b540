"""Uploading, listing and deleting data sets."""

from typing import Annotated

from fastapi import Form, UploadFile

from hypnic.data.columns.transform import pooling_notes, profile
from hypnic.data.readers.upload import read_table
from hypnic.errors import BodyTooLarge, Conflict, InvalidData, InvalidRequest, NotFound, OverLimit, OverQuota
from hypnic.schemas.base import Page
from hypnic.schemas.datasets import Dataset, DatasetDetails, ReadingOptions
from hypnic.service.context import Server
from hypnic.service.http.auth import Caller, keyed_router
from hypnic.service.http.paging import IdCursor
from hypnic.service.http.problems import documented
from hypnic.store.catalog import deletion, storage
from hypnic.store.catalog.access import find, newest_first, owned
from hypnic.store.database.tables import DatasetRow, new_id

router = keyed_router("datasets", max_body_size=None)  # the limit is a setting, which `create_app` applies

MAX_NAME_LENGTH = 255


class Upload(ReadingOptions):
    file: UploadFile
    """CSV, TSV, xlsx, Parquet, npy, npz, IDX, MATLAB or aligned FASTA, gzipped or not."""
    labels: UploadFile | None = None
    """One label for each row, in a file of its own."""
    weights: UploadFile | None = None
    """One weight for each row, in a file of its own."""


@router.post("", status_code=201, responses=documented(BodyTooLarge, InvalidRequest, InvalidData, OverLimit, OverQuota))
def upload_dataset(
    upload: Annotated[Upload, Form(media_type="multipart/form-data")], caller: Caller, server: Server
) -> DatasetDetails:
    table = read_table(
        upload.file.file,
        upload,
        labels=upload.labels.file if upload.labels else None,
        weights=upload.weights.file if upload.weights else None,
        max_bytes=server.settings.max_upload_bytes,
    )
    name = "".join(filter(str.isprintable, upload.file.filename or ""))[:MAX_NAME_LENGTH]
    data = profile(table)
    assert table.reading  # of every file
    table.reading.notes += pooling_notes(data)
    row = DatasetRow(id=new_id("dataset"), owner_id=caller.id, name=name, reading=table.reading, **dict(data))
    storage.add(server.database, row, table.stored())
    return DatasetDetails.model_validate(row)


@router.get("")
def list_datasets(cursor: IdCursor, caller: Caller, server: Server) -> Page[Dataset]:
    with server.database.read() as session:
        rows = newest_first(session, owned(DatasetRow, caller.id), cursor.after, cursor.fetch)
        return cursor.page(Dataset, [Dataset.model_validate(row).brief() for row in rows])


@router.get("/{id}", responses=documented(NotFound))
def get_dataset(id: str, caller: Caller, server: Server) -> DatasetDetails:
    with server.database.read() as session:
        return DatasetDetails.model_validate(find(session, DatasetRow, caller.id, id))


@router.delete("/{id}", status_code=204, responses=documented(NotFound, Conflict))
def delete_dataset(id: str, caller: Caller, server: Server) -> None:
    with server.database.write() as session:
        dataset = find(session, DatasetRow, caller.id, id, lock=True)
        deletion.delete_input(session, dataset)
