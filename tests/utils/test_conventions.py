"""scanpy's settings, warnings and progress bars."""

import io
import pickle
import sys

import pytest
import scanpy as sc

import scpotency as scp
from scpotency._utils import threads
from scpotency._utils.messages import InPython, Message, Remedy


@pytest.fixture
def settings():
    before = sc.settings.verbosity, sc.settings.n_jobs
    yield sc.settings
    sc.settings.verbosity, sc.settings.n_jobs = before


def test_verbosity_0_silences_the_log(intestine, settings, caplog):
    scp.tl.ccat(intestine)
    assert "read X" in caplog.text
    caplog.clear()
    settings.verbosity = 0
    scp.tl.ccat(intestine)
    assert caplog.text == ""


def test_threads_follow_scanpys_setting_unless_a_call_says_otherwise(settings):
    settings.n_jobs = 5
    assert threads.thread_count(None) == 5
    assert threads.thread_count(3) == 3


@pytest.mark.parametrize(
    ("is_terminal", "verbosity", "is_shown"), [(True, 1, True), (False, 1, False), (True, 0, False)]
)
def test_a_bar_goes_to_a_terminal_alone(monkeypatch, settings, is_terminal, verbosity, is_shown):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    settings.verbosity = verbosity
    monkeypatch.setattr(threads, "_QUIET_SECONDS", 0)
    assert list(threads.progress(range(3), total=3, description="Counting")) == [0, 1, 2]
    assert ("Counting" in stream.getvalue()) == is_shown


def test_warnings_point_at_the_caller_however_deep_their_cause(intestine):
    adata = intestine[::5].copy()
    adata.X.data[: adata.X.indptr[1]] = 0
    with pytest.warns(UserWarning, match="no counts") as caught:
        scp.tl.scent(adata, groupby="label")
    assert {warning.filename for warning in caught if "no counts" in str(warning.message)} == {__file__}


def test_a_message_keeps_its_parts_on_the_way_back_from_a_worker():
    message = Message("No {x}.", Remedy("Pass {layer} or {use_raw}.", use_raw=True), InPython("Or load it."))
    returned = pickle.loads(pickle.dumps(ValueError(message))).args[0]
    assert returned == "No {x}. Pass layer= or use_raw=True. Or load it."
    assert returned.cause == "No {x}."
    assert returned.remedies[0].options == {"layer": None, "use_raw": True}
