"""Edits that respell a text without changing what it refers to."""

import random
import re
import unicodedata
from collections.abc import Callable

from simulation.corruption import add_typo

type Edit = Callable[[str, random.Random], str]


def split_terms(text: str) -> list[str]:
    """Split a comma-separated vocabulary."""
    return [term.strip() for term in text.split(",")]


def strip_accents(text: str, rng: random.Random | None = None) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))


def fold_text(text: str) -> str:
    """Keep only the unaccented, lower-case letters and digits of `text`."""
    return re.sub(r"[\W_]+", "", strip_accents(text).casefold())


def create_substitution(rules: str, whole_words: bool = True) -> Edit:
    """Return an edit that applies rules such as "Street=St, Road=Rd", in either direction and ignoring case."""
    replacements = {}
    for rule in split_terms(rules):
        first, second = rule.split("=")
        replacements.setdefault(first.casefold(), []).append(second)
        replacements.setdefault(second.casefold(), []).append(first)
    alternatives = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w'])(?:{alternatives})(?![\w'])" if whole_words else alternatives, re.IGNORECASE)

    def substitute_terms(text: str, rng: random.Random) -> str:
        def replace_match(match: re.Match) -> str:
            replacement = rng.choice(replacements.get(match[0].casefold(), [match[0]]))
            if text.isupper():
                return replacement.upper()
            return replacement.capitalize() if match[0].istitle() and replacement.islower() else replacement

        return pattern.sub(replace_match, text, count=0 if whole_words else 1)

    return substitute_terms


def create_template_edit(*templates: str) -> Edit:
    """Return an edit that inserts the text into one of `templates`, such as "{} (new)"."""
    return lambda text, rng: rng.choice(templates).format(text)


def misspell_word(text: str, rng: random.Random) -> str:
    """Add a typo to a word of five letters or more; a changed number or short code would name another entity."""
    matches = list(re.finditer(r"\b[^\W\d_]{5,}\b", text))
    if not matches:
        return text
    match = rng.choice(matches)
    return text[: match.start()] + add_typo(match[0], rng) + text[match.end() :]


def change_case(text: str, rng: random.Random) -> str:
    return rng.choice([str.upper, str.upper, str.lower, str.title])(text)


def strip_punctuation(text: str, rng: random.Random) -> str:
    """Remove punctuation, except for decimal points."""
    return " ".join(re.sub(r"[,'’:()]|\.(?!\d)", "", text).replace("-", " ").split())


def truncate_text(text: str, rng: random.Random) -> str:
    """Cut `text` at the width of a fixed-length field."""
    return text[: rng.choice([20, 24, 30])].rstrip()


def toggle_article(text: str, rng: random.Random) -> str:
    """Add a leading "The", or drop it, or move it to the end."""
    if text[:4].lower() != "the ":
        return f"The {text}"
    return rng.choice([text[4:], f"{text[4:]}, {text[:3]}"])


def change_separators(code: str, rng: random.Random) -> str:
    return re.sub(r"[-./ ]", rng.choice(["", "", " ", "-", ".", "/"]), code)


def reformat_phone(phone: str, rng: random.Random) -> str:
    digits = re.sub(r"\D", "", phone)
    template = rng.choice(["{}{}{}", "({}) {}-{}", "{}.{}.{}", "{} {} {}", "{}-{}-{}", "{1}-{2}"])
    return template.format(digits[:-7], digits[-7:-4], digits[-4:])


def reformat_person(name: str, rng: random.Random) -> str:
    """Invert or abbreviate a "Given Surname" name."""
    given_name, _, surname = name.partition(" ")
    return rng.choice([f"{surname}, {given_name}", f"{given_name[0]}. {surname}", f"{surname}, {given_name[0]}."])


abbreviate_company = create_substitution("""Manufacturing=Mfg, International=Intl, International=Int'l,
    Association=Assn, Associates=Assoc, Services=Svcs, Services=Serv, University=Univ, Management=Mgmt, Group=Grp,
    Brothers=Bros, National=Natl, Technologies=Tech, Engineering=Eng, Construction=Constr, Systems=Sys, Center=Ctr,
    Center=Centre, Equipment=Equip, Insurance=Ins, Holdings=Hldgs, Partners=Ptnrs, Medical=Med, Hospital=Hosp,
    Elementary=Elem, High School=HS, Community=Cmty, Saint=St, Mount=Mt, Development=Dev, Financial=Finl, &=and,
    Distribution=Dist, Investment=Invt, Industries=Inds, Laboratories=Labs, American=Amer, Opportunities=Opps""")
abbreviate_address = create_substitution("""Street=St, Avenue=Ave, Avenue=Av., Road=Rd, Boulevard=Blvd, Drive=Dr,
    Lane=Ln, Court=Ct, Place=Pl, Parkway=Pkwy, Suite=Ste, North=N, South=S, East=E, West=W, Apt=Apartment, Apt=Unit,
    Straße=Str., Straße=Strasse, Calle=C/, Avenida=Avda., Chemin=Ch.""")
