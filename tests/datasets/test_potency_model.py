import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from scpotency.datasets._potency_model import potency_model


def test_the_script_retrains_the_embedded_weights(shared, tmp_path):
    script = Path(__file__).parents[2] / "scripts" / "potency_model" / "train.py"
    environment = os.environ | {"SCPOTENCY_SHARED": str(shared("profiles").parent)}
    subprocess.run([sys.executable, script, tmp_path / "model.npz"], env=environment, check=True)
    retrained, embedded = np.load(tmp_path / "model.npz"), potency_model()
    np.testing.assert_array_equal(retrained["entrez"], embedded.entrez)
    # Sums in single precision differ between processors.
    errors = np.linalg.norm(retrained["weights"] - embedded.weights, axis=1)
    assert (errors < 0.01 * np.linalg.norm(embedded.weights, axis=1)).all()
    np.testing.assert_allclose(retrained["intercept"], embedded.intercept, atol=0.01)
