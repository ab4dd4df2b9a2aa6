"""The next stop on a simulated floor of 5,000 cells with 500 scans, against scikit-learn's GP."""

import warnings

import numpy as np
from _common import best_seconds, print_table
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from threadpoolctl import threadpool_limits

from hearabouts import Plan
from hearabouts.simulation import Building, Office
from hearabouts.survey import Options, Situation, Survey
from hearabouts.survey.locating import errors_m


def main():
    building, rng = Building(1, access_points=64, office=Office(100, 50, 10)), np.random.default_rng(0)
    plan, scans = Plan.from_geojson(building.office.plan()), building.visits(500)
    rows = []
    for strategy in ("auto", "nnc"):
        survey = Survey(plan, scans, strategy=strategy, target_m=1, stopping=False)

        def step(survey=survey):
            survey.record(building.scan(np.array([survey.guidance().stop]), 0, rng))
            survey.guidance()

        survey.guidance()
        times = [best_seconds(step, 1) for _ in range(120)]  # enough to take in two fresh forecasts
        for label, pick in (("mean", np.mean), ("longest", max)):
            rows.append([f"{strategy}: record a scan and give the next stop, {label}", pick(times)])
    grid = survey.guidance().grid
    errors = errors_m(Situation(grid, grid.open, 0, scans, grid.cell_of(scans.xy)), Options("paper"), scans)
    for label, optimizer in (("fixed kernel", None), ("its default, fitting the kernel", "fmin_l_bfgs_b")):
        gp = GaussianProcessRegressor(1.0 * kernels.RBF(10) + kernels.WhiteKernel(0.1), optimizer=optimizer)
        with warnings.catch_warnings(action="ignore"):
            seconds = best_seconds(lambda gp=gp: gp.fit(scans.xy, errors).predict(grid.xy, return_std=True))
        rows.append([f"scikit-learn's error map, {label}", seconds])
    print_table(
        [f"{len(grid):,} cells (simulated)", "ms"], [[label, f"{1000 * s:,.0f}"] for label, s in rows]
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
