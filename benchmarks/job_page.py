"""How long a job's page takes in Chromium, from a reload until its charts are on the screen.

python -m benchmarks.job_page [--embedded] [EPOCHS ...]
"""

import argparse
import statistics

import numpy as np
from sqlalchemy import delete, insert

from benchmarks.queue_rig import deployment
from hypnic.schemas.jobs import Fit
from hypnic.settings import Settings
from hypnic.store.database.connections import Database
from hypnic.store.database.tables import MetricRow
from tests.dashboard.browser import chromium, new_context, sign_in
from tests.deployments import bars

ROUNDS = 7
CHARTS = 5

# Seconds since the navigation began, one frame after the last chart has been drawn.
DRAWN = f"""async () => {{
    const frame = () => new Promise(requestAnimationFrame);
    while (document.querySelectorAll(".uplot canvas").length < {CHARTS}) await frame();
    await frame().then(frame);
    return performance.now() / 1000;
}}"""


def replace_metrics(database, job_id, epochs):
    """With noisy curves of eight values an epoch, as a labelled RBM has. Training so long would only add a wait."""
    random = np.random.default_rng(0)
    curves = np.geomspace(1, 0.1, epochs)[:, None] * random.lognormal(0, 0.1, (epochs, 8))

    def fit(values):
        return Fit(reconstruction_error=values[0] / 10, free_energy=values[1] * 100 - 300, label_error=values[2] / 2)

    rows = [
        {"job_id": job_id, "id": epoch, "stage": "layer-1", "epoch": epoch}
        | {"training": fit(values), "validation": fit(values[3:])}
        | {"free_energy_gap": values[6], "rows_per_second": values[7] * 1e5}
        for epoch, values in enumerate(curves.tolist(), 1)
    ]
    with database.write() as session:
        session.execute(delete(MetricRow))
        session.execute(insert(MetricRow), rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("epochs", type=int, nargs="*", default=[30, 12_500, 100_000])
    parser.add_argument("--embedded", action="store_true", help="SQLite, in place of PostgreSQL and Redis")
    arguments = parser.parse_args()
    with deployment(arguments.embedded) as server, server, chromium() as browser:
        job = server.api.train("pretrain", dataset=server.api.upload(*bars()), hidden=[8], epochs=1)
        database = Database(Settings(database_url=server.database_url))
        page = new_context(browser, server.api, viewport={"width": 1440, "height": 1000}).new_page()
        sign_in(page, server.api.key, f"/jobs/{job['id']}")
        for epochs in arguments.epochs:
            replace_metrics(database, job["id"], epochs)
            seconds = []
            for _ in range(ROUNDS):
                page.reload(wait_until="commit")
                seconds.append(page.evaluate(DRAWN))
            assert f"epoch {epochs:,}" in page.locator(".place").first.inner_text()
            spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
            print(f"{epochs:7,} epochs, {8 * epochs:7,} points: {statistics.median(seconds):.2f} s ({spread})")


if __name__ == "__main__":
    main()
