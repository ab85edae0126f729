import numpy as np
import pytest
from scored import cells

from scpotency._obs import Contrast, read_groups, read_samples, read_within

THREE = np.arange(12) % 3


@pytest.mark.parametrize(
    "name", ["donor_id", "Donor ID", "patientID", "donor_label", "mouse", "Sample", "orig.ident", "sample_name"]
)
def test_an_evident_column_gives_the_replicates(name, caplog):
    adata = cells(**{name: THREE})
    assert read_samples(adata, None).codes.tolist() == THREE.tolist()
    assert f"3 samples in the column {name!r}" in caplog.text
    assert "sample_key=False" in caplog.text
    assert read_samples(adata, False) is None


@pytest.mark.parametrize(
    "columns",
    [
        {"batch": THREE},
        {"sample_type": THREE},
        {"donor": np.zeros(12, dtype=int)},
        {"patient": np.arange(12)},
        {"mouse": THREE == 0},
        {"mouse": THREE / 4},
        {"donor": np.where(np.arange(12) < 4, THREE, np.nan)},
    ],
)
def test_other_columns_leave_cells_as_the_replicates(columns):
    assert read_samples(cells(**columns), None) is None


def test_donors_come_before_samples_unless_they_cannot_serve():
    adata = cells(sample=np.arange(12) % 6, donor=THREE, other=np.arange(12) % 2)
    assert read_samples(adata, None).column == "donor"
    assert read_samples(adata, None, besides=["donor"]).column == "sample"
    assert read_samples(adata, None, among=THREE == 0).names == ["0", "3"]
    assert read_samples(adata, "other").column == "other"


def test_a_contrast_leaves_out_cells_in_no_level():
    adata = cells(condition=["a", "b", "a", "b"], type=["x", "y", None, "x"])
    contrast = Contrast.of(read_groups(adata, "condition"), "b", "a", within=read_within(adata, "type", "condition"))
    assert (contrast.codes.tolist(), contrast.levels.tolist()) == ([0, 1, -1, 1], [0, 1, -1, 0])
    with pytest.raises(ValueError, match="within themselves"):
        read_within(adata, "type", "type")
    with pytest.raises(TypeError, match="groupby= and within="):
        read_groups(adata, ["condition", "type"])
