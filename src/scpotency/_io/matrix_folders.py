"""Find the matrix that a folder stands for."""

import re
from pathlib import Path

from .._text.files import bare_name, format_suffix
from .._utils import Message, Remedy, logger

_SPLICED, _UNSPLICED, _AMBIGUOUS = {"spliced", "mature"}, {"unspliced", "nascent"}, {"ambiguous"}
_SUMS = {"cell", "nucleus", "total"}  # Of those three, which kallisto may write beside them.
_DEEPEST = 3  # Folders between a pipeline's output and its matrix.


def words_of(name: str) -> list[str]:
    """Split a file's name at its punctuation."""
    return re.findall(r"[^\W_]+", name.lower())


def files_in(folder: Path) -> list[Path]:
    """List a folder's files, without hidden ones such as those that macOS adds."""
    return sorted(file for file in folder.iterdir() if not file.name.startswith(".") and file.is_file())


def matrices_in(folder: Path) -> list[Path]:
    """List the Matrix Market files. One that is there both packed and unpacked counts once."""
    found = {bare_name(file): file for file in reversed(files_in(folder)) if format_suffix(file) == ".mtx"}
    return sorted(found.values())


def find_matrix_folder(folder: Path) -> Path | None:
    """Return the folder, or the one below it that has a matrix. The filtered one goes before those beside it."""
    if matrices_in(folder):
        return folder
    level = [folder]
    for _ in range(_DEEPEST):
        level = sorted(inner for outer in level for inner in outer.glob("[!._]*") if inner.is_dir())
        found = [inner for inner in level if matrices_in(inner)]
        filtered = [inner for inner in found if "filtered" in words_of(inner.name)]
        if len(filtered) == 1 and all(inner.parent == filtered[0].parent for inner in found):
            found = filtered
        if len(found) > 1:
            raise ValueError(_name_one(folder, filtered or found))
        if found:
            return found[0]
    return None


def choose_matrices(folder: Path, *, add_unspliced: bool) -> list[Path]:
    """Return the folder's matrix, or the parts that add up to it."""
    matrices = matrices_in(folder)
    plain = [matrix for matrix in matrices if bare_name(matrix) == "matrix"]
    if len(matrices) == 1 or plain:
        if others := [matrix.name for matrix in matrices if plain and matrix not in plain]:
            logger.info("To read %s instead of %s, name that file.", " or ".join(others), plain[0].name)
        return plain or matrices
    words = {matrix: set(words_of(bare_name(matrix))) for matrix in matrices}
    samples = {frozenset(own - _SPLICED - _UNSPLICED - _AMBIGUOUS - _SUMS) for own in words.values()}
    spliced = [matrix for matrix in matrices if words[matrix] & _SPLICED]
    if len(samples) > 1 or len(spliced) != 1:
        raise ValueError(_name_one(folder, matrices))
    log_splicing(add_unspliced=add_unspliced)
    added = _AMBIGUOUS | _UNSPLICED if add_unspliced else _AMBIGUOUS
    return spliced + [matrix for matrix in matrices if words[matrix] & added]


def log_splicing(*, add_unspliced: bool) -> None:
    """Say which counts are read."""
    if add_unspliced:
        logger.info("Spliced, ambiguous and unspliced counts are added.")
    else:
        remedy = Remedy("For nuclei, pass {add_unspliced}.", add_unspliced=True)
        logger.info(Message("Spliced and ambiguous counts are added, and unspliced ones left out.", remedy))


def _name_one(folder: Path, found: list[Path]) -> str:
    return f"{folder} holds {len(found)} matrices. Name one, such as {found[0]}, or several to join them as samples."
