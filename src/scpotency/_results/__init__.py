"""Storing results and finding them again."""

from .diagnosis import COVARIATE, SCORE, batch_sentence, doublet_finding, doublet_sentence, findings, summarise
from .embedding_keys import AXIS_NAMES, embedding_name, embedding_title, first_stored, stored_key
from .fingerprints import content_hash, find_cells
from .kinds import SCORES
from .records import (
    Record,
    StaleResultError,
    is_stale,
    kind_of,
    obs_column,
    params_if_kept,
    params_of,
    require_current,
    stored,
    with_renamed_inputs,
)
from .root_cell import ROOT_KEY, drop_root, find_roots, move_root, users_root
from .scores import STATE_KEY, is_absolute, resolve_score, resolve_state_score, score_kind, score_values, unsmoothed
from .workflows import landmarks_of, set_landmarks_aside
from .writing import all_or_nothing, check_key, store, writable
