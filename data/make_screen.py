"""Write the shipped screen and its truth: `python data/make_screen.py`."""

from pathlib import Path

import screening as sc

folder = Path(__file__).parent
simulation = sc.simulate(plate=48, shuffle=True, preparation_sd=0.03, seed=42)
simulation.table.to_csv(folder / "screen.csv", index=False, float_format="%.1f")
simulation.truth.to_csv(folder / "truth.csv", float_format="%.4f")
simulation.shares.to_csv(folder / "truth-shares.csv", float_format="%.4f")
