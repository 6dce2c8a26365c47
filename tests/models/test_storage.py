from pathlib import Path

import arviz as az
import pandas as pd
import pytest
import xarray as xr

import screening as sc
from screening.models.prediction import well_table


@pytest.mark.parametrize("options", [dict(plate=24, shuffle=True), dict(batches=1, control_wells=0)])
def test_a_saved_fit_comes_back_whole(tmp_path, options):
    table = sc.simulate(20, **options).table.replace({"Protein_1": "001", "Protein_2": "蛋白 α"})
    table["sequence"] = table["Protein"] + "ACGT"
    table.loc[5, "Fluorescence"] = None
    fit = sc.fit(sc.read(table, control="Control" if "plate" in options else None, top=3))
    sc.save_fit(fit, tmp_path / "fit.nc")
    loaded = sc.load_fit(tmp_path / "fit.nc")
    xr.testing.assert_equal(loaded.posterior, fit.posterior)
    pd.testing.assert_frame_equal(sc.rank(loaded).table(), sc.rank(fit).table())
    pd.testing.assert_frame_equal(sc.check(loaded.screen, loaded).table(), sc.check(fit.screen, fit).table())
    assert loaded.screen.settings == fit.screen.settings
    assert len(az.summary(az.from_netcdf(tmp_path / "fit.nc"), var_names=["effect"])) == len(
        fit.screen.candidates
    )


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_format_still_opens(version):
    fit = sc.load_fit(Path(__file__).with_name(f"format-{version}.nc"))
    assert well_table(fit)["residual"].abs().max() < 1
    assert fit.screen.settings.control == ("Control",)
    assert sc.rank(fit).table()["candidate"].tolist() == ["better", "worse"]


def test_other_files_are_refused(tmp_path):
    (tmp_path / "text.nc").write_text("no fit")
    with pytest.raises(sc.ScreenError, match="not a fit"):
        sc.load_fit(tmp_path / "text.nc")
    xr.DataTree(xr.Dataset(attrs={"screening_format": 99, "screening_facts": "{}"})).to_netcdf(
        tmp_path / "new.nc"
    )
    with pytest.raises(sc.ScreenError, match="later version"):
        sc.load_fit(tmp_path / "new.nc")
