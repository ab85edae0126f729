"""The options that say how to read a file."""

from collections.abc import Collection
from dataclasses import dataclass

from .._utils import Message, Remedy, check_choice, check_counts


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read` of the same names, checked."""

    genes_in: str | None = None
    annotations: Collection[str] = ()
    expression: Collection[str] = ()
    decimal: str | None = None
    min_detected: int | None = None
    genome: str | None = None
    add_unspliced: bool = False

    def __post_init__(self) -> None:
        check_choice("genes_in", self.genes_in, [None, "rows", "columns"])
        check_choice("decimal", self.decimal, [None, ".", ","])
        check_counts(0, min_detected=self.min_detected)
        if both := set(self.annotations) & set(self.expression):
            remedy = Remedy("Name it with only one of {annotations} and {expression}.")
            raise ValueError(Message(f"{min(both)!r} cannot be both an annotation and expression.", remedy))

    def refuse_unknown_titles(self, titles: Collection[str], file: str) -> None:
        """Raise if an option names a column or row that is not there."""
        for option in ("annotations", "expression"):
            if unknown := set(getattr(self, option)).difference(titles):
                cause = f"{file} has no column or row {min(unknown)!r}."
                raise ValueError(Message(cause, Remedy(f"Check the spelling of {{{option}}}.")))
