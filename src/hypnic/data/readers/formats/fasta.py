"""Aligned sequences in FASTA: a column for each site, all with one alphabet."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from string import ascii_uppercase
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hypnic.data.limits import MAX_COLUMNS, check_columns
from hypnic.data.readers.formats.text.lines import chunks
from hypnic.data.readers.source import Batch, ReadOptions, Source, numbered
from hypnic.data.spelling import shown
from hypnic.data.table import BLOCK_CELLS
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import Reading

START = re.compile(rb"(\xef\xbb\xbf)?\s*>")
_LETTERS = (ascii_uppercase + "-*?").encode()
_NUCLEOTIDES = b"ACGTUN"
_MAX_BLOCK_ROWS = 2**14


class _Alignment(NamedTuple):
    width: int
    letters: set[str]
    is_nucleic: bool  # whether nearly all its letters are nucleotides


def read(file: IO[bytes], options: ReadOptions) -> Source:
    alignment = _scan(file, options.encoding)
    missing = alignment.letters & _missing_letters(alignment, options)
    alphabet = tuple(sorted(alignment.letters - missing))
    reading = Reading(format="fasta", notes=[f"{letter} stands for a missing letter." for letter in sorted(missing)])

    cell_of_byte = np.full(256, np.nan, np.float32) if missing else np.zeros(256, np.uint8)
    cell_of_byte[list(map(ord, alphabet))] = range(len(alphabet))

    def batches(wanted: list[int], as_text: Collection[int]) -> Iterator[Batch]:
        blocks = _blocks(file, options.encoding, alignment.width)
        return numbered(cell_of_byte[block.take(wanted, axis=1)] for block in blocks)

    return Source(reading, (alignment.width,), alignment.width, batches, alphabet=alphabet)


def _scan(file: IO[bytes], encoding: str) -> _Alignment:
    """Check every sequence, and find the letters that occur."""
    width = 0
    letters = b""
    nucleotides = 0
    amino_acids = 0
    for name, sequence in _records(file, encoding):
        width = width or len(sequence)
        check_columns(width, MAX_COLUMNS)
        if len(sequence) != width or not width:
            raise InvalidData(
                f"The sequence {shown(name)} has {len(sequence):,} letters, and the first has {width:,}. "
                "Align the sequences, and remove the insertions from an A2M or A3M file."
            )
        # translate(None, some) deletes those letters.
        not_nucleotides = sequence.translate(None, _NUCLEOTIDES)
        nucleotides += width - len(not_nucleotides)
        amino_acids += len(not_nucleotides.translate(None, b"-?X"))
        new = sequence.translate(None, letters)
        if new:
            _check_letters(name, sequence)
            letters += bytes(set(new))
    return _Alignment(width, set(letters.decode()), is_nucleic=amino_acids <= nucleotides / 20)


def _check_letters(name: str, sequence: bytes) -> None:
    wrong = sequence.translate(None, _LETTERS).decode()
    if wrong:
        site = sequence.decode().index(wrong[0]) + 1
        raise InvalidData(f"The sequence {shown(name)} has {wrong[0]!r} at site {site}, which is no letter or gap.")


def _missing_letters(alignment: _Alignment, options: ReadOptions) -> set[str]:
    given = "".join(options.missing).upper()
    if given:
        return set(given)
    if options.for_model:
        return {"?"}  # a few rows cannot show what X and N mean, so the model decides
    return set("X?N" if alignment.is_nucleic else "X?")  # among amino acids, N is asparagine


def _blocks(file: IO[bytes], encoding: str, width: int) -> Iterator[NDArray[np.uint8]]:
    """Yield the sequences' bytes as [rows, sites]."""
    sequences = (sequence for _, sequence in _records(file, encoding))
    rows = min(BLOCK_CELLS // width, _MAX_BLOCK_ROWS)
    while block := b"".join(islice(sequences, rows)):
        yield np.frombuffer(block, np.uint8).reshape(-1, width)


def _records(file: IO[bytes], encoding: str) -> Iterator[tuple[str, bytes]]:
    """Yield each sequence's name, and its letters in upper case."""
    from Bio.SeqIO.FastaIO import SimpleFastaParser  # slow to load, and seldom needed

    for name, sequence in SimpleFastaParser(_lines(file, encoding)):  # type: ignore[no-untyped-call]
        yield name, sequence.upper().replace(".", "-").encode()


def _lines(file: IO[bytes], encoding: str) -> Iterator[str]:
    """Yield the lines that are not blank. Refuse a long sequence here, before the parser gathers a whole genome."""
    length = 0
    for _, text in chunks(file, encoding):
        for line in filter(None, map(str.strip, text.split("\n"))):
            length = 0 if line[0] == ">" else length + len(line)
            if length > MAX_COLUMNS:
                check_columns(length, MAX_COLUMNS)
            yield line
