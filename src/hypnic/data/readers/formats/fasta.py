"""Aligned sequences in FASTA: a categorical column for each site, all with one alphabet."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from string import ascii_uppercase
from typing import IO

import numpy as np

from hypnic.data.limits import MAX_COLUMNS, check_columns
from hypnic.data.readers.formats.text.lines import chunks
from hypnic.data.readers.source import Batch, Source, Wishes
from hypnic.data.spelling import shown
from hypnic.data.table import BLOCK_CELLS
from hypnic.errors import InvalidData
from hypnic.schemas.datasets import Reading

START = re.compile(rb"(\xef\xbb\xbf)?\s*>")
_LETTERS = (ascii_uppercase + "-*?").encode()
_NUCLEOTIDES = b"ACGTUN"


def read(file: IO[bytes], wishes: Wishes) -> Source:
    width, letters, bases, others = 0, b"", 0, 0
    for name, sequence in _records(file, wishes):
        check_columns(width := width or len(sequence), MAX_COLUMNS)
        if len(sequence) != width or not width:
            raise InvalidData(
                f"The sequence {shown(name)} has {len(sequence):,} letters, and the first has {width:,}. "
                "Align the sequences, and remove the insertions from an A2M or A3M file."
            )
        rest = sequence.translate(None, _NUCLEOTIDES)
        bases, others = bases + width - len(rest), others + len(rest.translate(None, b"-?X"))
        if new := sequence.translate(None, letters):
            if wrong := new.translate(None, _LETTERS).decode():
                place = f"at site {sequence.decode().index(wrong[0]) + 1}"
                raise InvalidData(f"The sequence {shown(name)} has {wrong[0]!r} {place}, which is no letter or gap.")
            letters += bytes(set(new))
    found, reading = set(letters.decode()), Reading(format="fasta")
    # Among amino acids, N is asparagine. A few rows for a model cannot show which they are, and the model decides.
    usual = "?" if wishes.model_names is not None else "X?N" if others <= bases / 20 else "X?"
    unknown = found & set("".join(wishes.options.missing).upper() or usual)
    reading.notes += [f"{letter} stands for a missing letter." for letter in sorted(unknown)]
    alphabet = tuple(sorted(found - unknown))
    positions = np.full(256, np.nan, np.float32) if unknown else np.zeros(256, np.uint8)
    positions[list(map(ord, alphabet))] = range(len(alphabet))

    def batches(wanted: list[int], as_text: Collection[int]) -> Iterator[Batch]:
        end, records = 1, _records(file, wishes)
        while block := b"".join(sequence for _, sequence in islice(records, min(BLOCK_CELLS // width, 2**14))):
            cells = np.frombuffer(block, np.uint8).reshape(-1, width).take(wanted, axis=1)
            yield Batch(positions[cells], range(end, end := end + len(cells)))

    return Source(reading, (width,), width, batches, alphabet=alphabet)


def _records(file: IO[bytes], wishes: Wishes) -> Iterator[tuple[str, bytes]]:
    from Bio.SeqIO.FastaIO import SimpleFastaParser  # slow to load, and seldom needed

    def lines() -> Iterator[str]:
        length = 0
        for _, text in chunks(file, wishes.options.encoding):
            for line in filter(None, map(str.strip, text.split("\n"))):
                if (length := 0 if line[0] == ">" else length + len(line)) > MAX_COLUMNS:
                    check_columns(length, MAX_COLUMNS)  # before the parser has gathered a whole genome
                yield line

    for name, sequence in SimpleFastaParser(lines()):  # type: ignore[no-untyped-call]
        yield name, sequence.upper().replace(".", "-").encode()
