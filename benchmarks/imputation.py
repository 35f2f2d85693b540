"""`impute` on tables with a fifth of their cells hidden, against column means and modes and scikit-learn's KNNImputer.

python -m benchmarks.imputation penguins.csv diamonds.csv

Each method sees only the table with its gaps, and has its default settings. A number's error is the root mean square
in deviations of its column, averaged over the columns; for text it is the share of wrong cells.
"""

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer

from benchmarks.conditions import parser_for, server_under
from hypnic import Client

HIDDEN, MOST_ROWS, ROUNDS = 0.2, 5000, 3


def by_hypnic(client: Client, gappy: pd.DataFrame) -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        gappy.to_csv(path := Path(folder, "gappy.csv"), index=False)
        job = client.jobs.pretrain(dataset=client.datasets.upload(path).id).wait(progress=False)
        return pd.read_csv(BytesIO(client.model(str(job.model)).render("impute", "csv", path, seed=0).content))


def by_means(gappy: pd.DataFrame) -> pd.DataFrame:
    return gappy.fillna(gappy.mean(numeric_only=True)).fillna(gappy.mode().iloc[0])


def by_neighbours(gappy: pd.DataFrame) -> pd.DataFrame:
    """On standardised numbers and one-hot text, which it needs to do well."""
    numbers, texts = gappy.select_dtypes("number"), gappy.select_dtypes(exclude="number")
    parts = {name: pd.get_dummies(cells, dtype=float).where(cells.notna()) for name, cells in texts.items()}
    coded = pd.concat({"": (numbers - numbers.mean()) / numbers.std(), **parts}, axis=1)
    coded[:] = KNNImputer().fit_transform(coded.to_numpy())
    return (coded[""] * numbers.std() + numbers.mean()).assign(**{name: coded[name].idxmax(axis=1) for name in texts})


def errors(real: pd.DataFrame, hidden: pd.DataFrame, filled: pd.DataFrame) -> tuple[float, float]:
    numbers, texts = real.select_dtypes("number"), real.select_dtypes(exclude="number")
    squares = ((filled[numbers.columns] - numbers) / numbers.std())[hidden] ** 2
    wrong = (filled[texts.columns] != texts) & hidden[texts.columns]
    return (squares.mean() ** 0.5).mean(), wrong.sum().sum() / hidden[texts.columns].sum().sum()


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    options = parser.parse_args()
    with server_under(options) as client:
        methods = {
            "Hypnic": lambda gappy: by_hypnic(client, gappy),
            "Means, modes": by_means,
            "KNNImputer": by_neighbours,
        }
        for path in options.tables:
            real = pd.read_csv(path).sample(frac=1, random_state=0).head(MOST_ROWS).reset_index(drop=True)
            masks = [real.notna() & (np.random.default_rng(seed).random(real.shape) < HIDDEN) for seed in range(ROUNDS)]
            masks = [mask.where(real.mask(mask).notna().any(axis=1), False) for mask in masks]  # no row is left empty
            print(f"{path.name}: {len(real):,} rows, {real.shape[1]} columns; the mean of {ROUNDS} rounds")
            for name, method in methods.items():
                numbers, text = np.mean([errors(real, mask, method(real.mask(mask))) for mask in masks], axis=0)
                print(f"  {name}: numbers {numbers:.3f}, text {text:.1%}")


if __name__ == "__main__":
    main()
