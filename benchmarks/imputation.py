"""`impute` on tables with a fifth of their cells hidden, beside iterative random forests and two simpler methods.

python -m benchmarks.imputation TABLE.csv ... [--rows 5000] [--rounds 3] [--cache FOLDER]

Each method sees only the table with its gaps, and has its default settings. A number's error is the root mean square
in deviations of its column, averaged over the columns; for text it is the share of wrong cells. A column with only two
values counts as text.
"""

from functools import partial
from io import BytesIO, StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import KNNImputer

from benchmarks.conditions import parser_for, server_under
from hypnic import Client

HIDDEN = 0.2
FOREST_SWEEPS = 4


def by_hypnic(client: Client, gappy: pd.DataFrame) -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        path = Path(folder, "gappy.csv")
        gappy.to_csv(path, index=False)
        job = client.jobs.pipeline(client.datasets.upload(path).id)[-1].wait(progress=False)
        return pd.read_csv(BytesIO(client.model(str(job.model)).render("impute", "csv", path, seed=0).content))


def by_forests(csv: str, sweeps: int) -> pd.DataFrame:
    """After missForest (Stekhoven and Bühlmann 2012): from means and modes, 100 trees refill each column in turn.

    It takes the table as text, which makes a steady key for the cache.
    """
    gappy = pd.read_csv(StringIO(csv))
    filled = by_means(gappy)
    fewest_gaps_first = gappy.isna().sum().sort_values(kind="stable").index
    for _ in range(sweeps):
        for name in fewest_gaps_first:
            is_gap = gappy[name].isna()
            if not is_gap.any():
                continue
            others = pd.get_dummies(filled.drop(columns=name))
            if gappy[name].dtype.kind == "f":
                forest = RandomForestRegressor(max_features=1 / 3, min_samples_leaf=2, n_jobs=-1, random_state=0)
            else:
                forest = RandomForestClassifier(n_jobs=-1, random_state=0)
            forest.fit(others[~is_gap], gappy.loc[~is_gap, name])
            filled.loc[is_gap, name] = forest.predict(others[is_gap])
    return filled


def by_means(gappy: pd.DataFrame) -> pd.DataFrame:
    return gappy.fillna(gappy.mean(numeric_only=True)).fillna(gappy.mode().iloc[0])


def by_neighbours(gappy: pd.DataFrame) -> pd.DataFrame:
    """On standardised numbers and one-hot text, which it needs to do well."""
    numbers, texts = gappy.select_dtypes("number"), gappy.select_dtypes(exclude="number")
    parts = {name: pd.get_dummies(cells, dtype=float).where(cells.notna()) for name, cells in texts.items()}
    coded = pd.concat({"": (numbers - numbers.mean()) / numbers.std(), **parts}, axis=1)
    coded[:] = KNNImputer().fit_transform(coded.to_numpy())
    return (coded[""] * numbers.std() + numbers.mean()).assign(**{name: coded[name].idxmax(axis=1) for name in texts})


def read(path: Path, most_rows: int) -> pd.DataFrame:
    """Return some of a table's rows at random, in a form that every method reads alike."""
    table = pd.read_csv(path).sample(frac=1, random_state=0).head(most_rows).reset_index(drop=True)
    for name in table.columns[table.nunique() <= 2]:
        table[name] = table[name].map("is {}".format, na_action="ignore")
    return table.add_suffix(" cell")  # or a column called `class` would be taken for the label, and not be filled


def hidden_cells(real: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return a mask of known cells at random, which leaves no row empty."""
    hidden = real.notna() & (np.random.default_rng(seed).random(real.shape) < HIDDEN)
    hidden[real.mask(hidden).isna().all(axis=1)] = False
    return hidden


def errors(real: pd.DataFrame, hidden: pd.DataFrame, filled: pd.DataFrame) -> tuple[float, float]:
    """Return the error of numbers, and that of text."""
    if (filled[real.columns].isna() & hidden).any(axis=None):
        raise ValueError("A hidden cell was left blank.")
    numbers = real.select_dtypes("number")
    texts = real.select_dtypes(exclude="number")
    squares = ((filled[numbers.columns] - numbers) / numbers.std())[hidden] ** 2
    is_wrong = filled[texts.columns] != texts
    return (squares.mean() ** 0.5).mean(), is_wrong.to_numpy()[hidden[texts.columns].to_numpy(bool)].mean()


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--rows", type=int, default=5000, help="the most to take from each table")
    parser.add_argument("--rounds", type=int, default=3, help="each hides other cells")
    parser.add_argument("--cache", type=Path, metavar="FOLDER", help="keep the forests' answers there for later runs")
    options = parser.parse_args()
    forests = Memory(options.cache, verbose=0).cache(by_forests)

    with server_under(options) as client:
        methods = {
            "Hypnic": partial(by_hypnic, client),
            "Random forests": lambda gappy: forests(gappy.to_csv(index=False), FOREST_SWEEPS),
            "KNNImputer": by_neighbours,
            "Means, modes": by_means,
        }
        for path in options.tables:
            real = read(path, options.rows)
            masks = [hidden_cells(real, seed) for seed in range(options.rounds)]
            print(f"{path.name}: {len(real):,} rows, {real.shape[1]} columns; rounds averaged: {options.rounds}")
            for name, method in methods.items():
                numbers, text = np.mean([errors(real, mask, method(real.mask(mask))) for mask in masks], axis=0)
                print(f"  {name}: numbers {numbers:.3f}, text {text:.1%}", flush=True)


if __name__ == "__main__":
    main()
