"""Company legal forms. Each table maps a folded spelling to its abbreviation."""

import re
from functools import cache
from itertools import chain

lazy from cleanco.termdata import terms_by_country, terms_by_type

# The forms of paronym 0.1. Its stores were normalized with exactly these, so add new forms to another table.
LEGAL_FORMS = {
    **{form: form for form in "INC CORP CO LTD LLC LLP LLLP LP PLC PC PLLC NA GMBH AG KG".split()},  # noqa: SIM905
    **{form: form for form in "SA SAS SARL SPA SRL BV NV AB AS ASA OY OYJ SE PTY PTE KK".split()},  # noqa: SIM905
    **{" ".join(form): form for form in ("LLC", "LLP", "LP", "PLC", "SA", "NA", "NV", "BV", "AS")},
    "INCORPORATED": "INC",
    "CORPORATION": "CORP",
    "COMPANY": "CO",
    "LIMITED": "LTD",
    "LIMITED PARTNERSHIP": "LP",
    "LTD PARTNERSHIP": "LP",
    "LIMITED LIABILITY COMPANY": "LLC",
}

# The remaining tables are those of paronym 0.2, and are frozen likewise. regional_forms.py has the later additions.

# Forms in scripts that have no space between the form and the name.
CJK_FORMS = {
    **{form: form for form in ("有限会社", "合同会社", "股份有限公司", "有限公司", "주식회사", "유한회사")},
    "株式会社": "KK",
    "有限责任公司": "有限公司",
    "有限責任公司": "有限公司",
}

# These may precede or follow the name. AB, AS and SAS are excluded because too many names begin with them.
PREFIX_OR_SUFFIX_FORMS = {
    **CJK_FORMS,
    **{form: form for form in ("OOO", "OAO", "ZAO", "PAO", "JSC", "OJSC", "CJSC", "PJSC", "UAB", "OY", "SARL", "LLC")},
    **{form: form for form in ("ООО", "ОАО", "ЗАО", "ПАО", "АО", "ТОВ", "ТОО")},
    "ОБЩЕСТВО С ОГРАНИЧЕННОЙ ОТВЕТСТВЕННОСТЬЮ": "ООО",
    "AKTIEBOLAGET": "AB",
    "KABUSHIKI KAISHA": "KK",
    "株": "KK",
    "주": "주식회사",
}
PREFIX_FORMS = PREFIX_OR_SUFFIX_FORMS | {"PT": "PT"}

_UNABBREVIATED_FORMS = {
    "AKTIEBOLAG": "AB",
    "AKTIENGESELLSCHAFT": "AG",
    "BERHAD": "BHD",
    "BESLOTEN VENNOOTSCHAP": "BV",
    "NAAMLOZE VENNOOTSCHAP": "NV",
    "PRIVATE LIMITED": "LTD",
    "PRIVATE LTD": "LTD",
    "PUBLIC LIMITED COMPANY": "PLC",
    "SOCIEDAD ANONIMA": "SA",
    "SOCIETE ANONYME": "SA",
}
_NOT_IN_CLEANCO = ["tbk", "mbh", "s.a.b. de c.v.", "s.a.p.i. de c.v.", "s. de r.l. de c.v.", "spolka z o.o."]

# cleanco forms that are more often a word, a person's name or a firm's own initials.
_AMBIGUOUS_FORMS = """AMBA ANS CIO COOP CPT DAT EAD ENT ETAT FIE FOP GTE ONG PRIVATE PSE PSU SAD SAL SECS SEM SEP SES
SHA SIA SOGEPA STG TEO TMI UNLIMITED VAT VOS"""
# Most two-letter forms are also initials or place names (GP, UK, CA), so only these are accepted.
_TWO_LETTER_FORMS = ("AE", "BM", "CV", "EV", "GK", "HF", "OU", "PT", "SL")


@cache
def get_suffix_forms() -> dict[str, str]:
    """Return the forms that may follow a name, in any number."""
    long_forms = {spelling: form for spelling, form in _load_cleanco_forms().items() if len(form) > 3}
    return long_forms | PREFIX_OR_SUFFIX_FORMS | _UNABBREVIATED_FORMS | LEGAL_FORMS | {"PVT": "PVT"}


@cache
def get_last_word_forms() -> dict[str, str]:
    """Return the short forms that count only as a name's last word: the SL of ACME SL LP is part of the name."""
    short_forms = {spelling: form for spelling, form in _load_cleanco_forms().items() if len(form) == 3}
    return short_forms | {form: form for form in _TWO_LETTER_FORMS}


@cache
def _load_cleanco_forms() -> dict[str, str]:
    forms: dict[str, str] = {}
    for term in chain(*terms_by_type.values(), *terms_by_country.values(), _NOT_IN_CLEANCO):
        words = re.findall(r"\w+", term.upper())
        form = "".join(words)
        ends_with_legal_form = words[-1] in LEGAL_FORMS  # PTY LTD is two forms, of which the last is reported.
        if term.isascii() and not ends_with_legal_form and form not in _AMBIGUOUS_FORMS.split():
            with_initials_joined = re.sub(r"(?<=\b\w) (?=\w\b)", "", " ".join(words))
            without_dots = " ".join(term.upper().replace(".", "").split())
            spellings = (form, " ".join(words), with_initials_joined, without_dots)
            forms |= {spelling: form for spelling in spellings if re.fullmatch(r"[\w ]+", spelling)}
    return forms
