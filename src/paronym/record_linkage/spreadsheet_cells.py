"""Recognize a cell that a spreadsheet reformatted when it opened and saved a CSV file."""

import re
import unicodedata
from decimal import Decimal
from functools import cache
from typing import NamedTuple

# Spreadsheets localize booleans and month names.
BOOLEANS = dict.fromkeys(["true", "yes", "1", "vrai", "wahr", "verdadero", "vero"], True)
BOOLEANS |= dict.fromkeys(["false", "no", "0", "faux", "falsch", "falso"], False)
_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
)

_FORMULA_ERROR_PATTERN = r"#[\w/¿¡]+[?!]|err:\d+"
_NUMBER_PATTERN = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?"
_THOUSANDS_PATTERN = r"(?<=\d)[.,](?=\d{3}(?!\d))"
_TIME_PATTERN = r"t?(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)?$"
_MAX_SIGNIFICANT_DIGITS = 15  # A spreadsheet replaces further digits with zeros.
_MIN_ROUNDED_LENGTH = 10  # Excel rounds a decimal to the width of its column, which is at least this.
_FIELD_ORDERS = ("ymd", "dmy", "mdy", "dm", "md", "my", "ym")


class _Timestamp(NamedTuple):
    layout: str  # For each date field: "y" for a four-digit year, "m" for a month name, and otherwise "?".
    fields: tuple[int, ...]
    minute_of_day: int
    second: int | None

    def list_dates(self) -> list[set[tuple[str, int]]]:
        """Return the date under each field order that fits `layout`, without the century."""
        orders = [order for order in _FIELD_ORDERS if re.fullmatch(self.layout.replace("?", "."), order)]
        return [{(name, field % 100) for name, field in zip(order, self.fields, strict=True)} for order in orders]


def is_reformatted(saved: str, original: str) -> bool:
    """Return whether a spreadsheet may write the number, date, boolean or signed text `original` as `saved`."""
    saved, original = (unicodedata.normalize("NFKC", text).strip().lower() for text in (saved, original))
    if re.fullmatch(_FORMULA_ERROR_PATTERN, saved):
        return original.startswith(("+", "-", "=", "@"))
    if saved in BOOLEANS and original in BOOLEANS:
        return BOOLEANS[saved] == BOOLEANS[original]
    return _is_same_number(saved, original) or _is_same_timestamp(saved, original)


def may_be_reformatted(saved: str) -> bool:
    """A fast necessary condition for `is_reformatted`, whatever the original."""
    return bool(re.search(r"[\d#]", saved)) or saved.strip().lower() in BOOLEANS


def _is_same_number(saved: str, original: str) -> bool:
    return any(
        saved_number == number or abs(saved_number - number) < _get_rounding_unit(saved, saved_number)
        for saved_number in _parse_numbers(saved)
        for number in _parse_numbers(original)
    )


def _parse_numbers(text: str) -> set[Decimal]:
    """Return the values of `text` with and without thousands separators, since 1,234 is ambiguous."""
    text = re.sub(r"[\s$€£¥%]", "", text)
    spellings = {spelling.replace(",", ".") for spelling in (text, re.sub(_THOUSANDS_PATTERN, "", text))}
    return {Decimal(spelling) for spelling in spellings if re.fullmatch(_NUMBER_PATTERN, spelling)}


def _get_rounding_unit(text: str, number: Decimal) -> Decimal:
    """Return the unit of the last digit that a spreadsheet kept in `number`, or 0 if it cannot have dropped any."""
    exponent = int(number.as_tuple().exponent)
    if "e" in text:  # 1E+15 abbreviates 1.00E+15 or a longer mantissa.
        return Decimal(10) ** min(exponent, number.adjusted() - 2)
    if exponent < 0 and len(text) >= _MIN_ROUNDED_LENGTH:
        return Decimal(10) ** exponent
    dropped_digits = number.as_tuple().digits[_MAX_SIGNIFICANT_DIGITS:]
    return Decimal(10) ** len(dropped_digits) if dropped_digits and not any(dropped_digits) else Decimal(0)


def _is_same_timestamp(saved_text: str, original_text: str) -> bool:
    if re.fullmatch(r"\d\d:\d\d[.,]\d", saved_text):  # Excel writes a time with fractional seconds as mm:ss.0.
        return f":{saved_text[:2]}:" in original_text
    saved, original = _parse_timestamp(saved_text), _parse_timestamp(original_text)
    if saved is None or original is None or saved.minute_of_day != original.minute_of_day:
        return False
    if saved.second not in (None, original.second or 0):
        return False
    if saved.layout == original.layout:  # A spreadsheet writes the fields in the order in which it reads them.
        return saved.fields == original.fields
    # A spreadsheet completes a partial date, such as 3-4 or March 1990.
    return any(date <= saved_date for date in original.list_dates() for saved_date in saved.list_dates())


def _parse_timestamp(text: str) -> _Timestamp | None:
    minute_of_day, second = 0, None
    if time := re.search(_TIME_PATTERN, text):
        hour = int(time[1]) % 12 + 12 * (time[4] == "pm") if time[4] else int(time[1])
        minute_of_day, second = 60 * hour + int(time[2]), int(time[3]) if time[3] else None
        text = text[: time.start()]
    layout, fields = "", []
    for token in re.findall(r"\d+|[^\W\d年月日]+", text):
        if token in (months := _get_months_by_name()):
            layout += "m"
            fields.append(months[token])
        elif token.isdecimal() and len(token) in (1, 2, 4):
            layout += "y" if len(token) == 4 else "?"
            fields.append(int(token))
        else:
            return None
    is_valid = len(fields) in (2, 3) or (time and not fields)
    return _Timestamp(layout, tuple(fields), minute_of_day, second) if is_valid else None


@cache
def _get_months_by_name() -> dict[str, int]:
    """Map each month name, and each of its prefixes of three or more letters, to the month number."""
    names = [(name, month) for language in _MONTH_NAMES for month, name in enumerate(language.split(), 1)]
    return {name[:length]: month for name, month in names for length in range(3, len(name) + 1)} | {"mrz": 3}
