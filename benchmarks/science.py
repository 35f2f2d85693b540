"""How well samples match haplotypes, a protein family and real-valued measurements, with every setting at its default.

python -m benchmarks.science DATA_FOLDER
"""

import time
from io import StringIO
from pathlib import Path

import numpy as np
from Bio.SeqIO.FastaIO import SimpleFastaParser
from numpy.typing import NDArray
from sklearn.datasets import load_breast_cancer

from benchmarks.conditions import parser_for, server_under
from hypnic import Client
from hypnic.client.inference import RemoteModel

SAMPLES = 5000


def trained(client: Client, rows: Path | NDArray) -> RemoteModel:
    started, job = time.perf_counter(), client.jobs.pretrain(dataset=client.datasets.upload(rows).id)
    job.wait(progress=False)
    print(f"  hidden {job.hidden}, trained in {time.perf_counter() - started:.0f} s")
    return client.model(str(job.model))


def agreement(real: NDArray, drawn: NDArray, columns: NDArray | None = None) -> str:
    """Pearson's r between the means, and between the covariances of units that belong to different `columns`."""
    columns = np.arange(real.shape[1]) if columns is None else columns
    pairs = columns[:, None] < columns
    means = np.corrcoef(real.mean(0), drawn.mean(0))[0, 1]
    covariances = np.corrcoef(np.cov(real.T)[pairs], np.cov(drawn.T)[pairs])[0, 1]
    return f"  frequencies r = {means:.4f}, pairwise covariances r = {covariances:.4f}"


def haplotypes(client: Client, folder: Path) -> None:
    print("Haplotypes")
    real = np.loadtxt(path := folder / "science" / "805_SNP_1000G_real.hapt.gz", usecols=range(2, 807))
    print(agreement(real, trained(client, path).sample(SAMPLES, seed=0)))


def proteins(client: Client, folder: Path) -> None:
    print("WW domains")
    path = folder / "science" / "WW_domain_MSA.fasta"
    reply = trained(client, path).render("sample", "fasta", count=SAMPLES, seed=0).content.decode()
    real, drawn = (
        np.array([list(sequence) for _, sequence in SimpleFastaParser(StringIO(text))])
        for text in (path.read_text(), reply)
    )
    letters = np.unique(real)
    one_hot = ((rows[:, :, None] == letters).reshape(len(rows), -1) for rows in (real, drawn))
    print(agreement(*one_hot, np.arange(real.shape[1]).repeat(len(letters))))


def measurements(client: Client, folder: Path) -> None:
    real = load_breast_cancer().data
    print(f"Wisconsin breast cancer: columns with means from {real.mean(0).min():.4f} to {real.mean(0).max():.0f}")
    drawn, pairs = trained(client, real).sample(SAMPLES, seed=0), np.triu_indices(real.shape[1], 1)
    shifts, spreads = (drawn.mean(0) - real.mean(0)) / real.std(0), drawn.std(0) / real.std(0)
    correlations = np.corrcoef(np.corrcoef(real.T)[pairs], np.corrcoef(drawn.T)[pairs])[0, 1]
    print(
        f"  means within {np.abs(shifts).max():.2f} deviations, deviations {spreads.min():.2f} to {spreads.max():.2f} "
        f"of the real ones, correlations r = {correlations:.4f}"
    )


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    with server_under(options) as client:
        for run in haplotypes, proteins, measurements:
            run(client, options.folder)


if __name__ == "__main__":
    main()
