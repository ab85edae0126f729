"""Recover the gene symbols that a spreadsheet turned into dates."""

import re
from collections.abc import Set
from datetime import date, timedelta

_MONTHS = {"FEB": 2, "MAR": 3, "APR": 4, "SEP": 9, "OCT": 10, "NOV": 11, "DEC": 12}
_STEMS = {2: "FEB", 3: "MARCH", 4: "APR", 9: "SEPT", 10: "OCT", 12: "DEC"}
_MONTH = "|".join(_MONTHS)
_DATE = re.compile(
    rf"X?(?P<day>\d\d?)[-./ ](?P<name>{_MONTH})T?(?:[-./ ](?:\d\d|\d{{4}}))?"
    rf"|(?P<name_first>{_MONTH})[-./ ](?P<day_last>\d\d?)"
    r"|(?:19|20)\d\d-(?P<iso_month>\d\d)-(?P<iso_day>\d\d)(?: 00:00:00)?"
    r"|(?P<serial>[34]\d{4})"
)


def symbol_of_date(key: str, others: Set[str]) -> str | None:
    """Return the symbol behind an upper-case date: empty if two genes fit, and None if it is no such date."""
    match = _DATE.fullmatch(key)
    if match is None:
        return None
    if match["serial"]:
        when = date(1899, 12, 30) + timedelta(int(key))
        month, day = when.month, when.day
    elif match["iso_month"]:
        month, day = int(match["iso_month"]), int(match["iso_day"])
    else:
        month, day = _MONTHS[match["name"] or match["name_first"]], int(match["day"] or match["day_last"])
    if month not in _STEMS:
        return None
    if (month, day) == (9, 15):
        return "SELENOF"
    if month == 3 and day <= 2:
        # MARC1 and MARCH1 both become 1-Mar. It is the one that the data do not have under a proper name.
        has_marc = not others.isdisjoint({f"MARC{day}", f"MTARC{day}", f"MOSC{day}"})
        has_march = not others.isdisjoint({f"MARCH{day}", f"MARCHF{day}"})
        return "" if has_marc == has_march else f"MARCH{day}" if has_marc else f"MTARC{day}"
    return f"{_STEMS[month]}{day}"
