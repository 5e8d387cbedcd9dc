"""One comparison class for each type of column. It owns the type's parsing, placeholders, blocking keys and levels."""

from paronym.record_linkage.comparisons.address import AddressComparison
from paronym.record_linkage.comparisons.age import AgeComparison
from paronym.record_linkage.comparisons.base import EQUAL, NULL, ColumnComparison, ColumnSample
from paronym.record_linkage.comparisons.coordinates import CoordinatesComparison
from paronym.record_linkage.comparisons.date import BirthDateComparison, DateComparison
from paronym.record_linkage.comparisons.email import EmailComparison
from paronym.record_linkage.comparisons.family_name import FamilyNameComparison
from paronym.record_linkage.comparisons.given_name import GivenNameComparison
from paronym.record_linkage.comparisons.identifier import IdentifierComparison
from paronym.record_linkage.comparisons.locality import LocalityComparison
from paronym.record_linkage.comparisons.number import NumberComparison
from paronym.record_linkage.comparisons.organization import OrganizationComparison
from paronym.record_linkage.comparisons.person_name import PersonNameComparison
from paronym.record_linkage.comparisons.phone import PhoneComparison
from paronym.record_linkage.comparisons.text import TextComparison
from paronym.record_linkage.comparisons.title import TitleComparison

# In the order in which type inference tries them: the most specific first.
COMPARISONS: dict[str, type[ColumnComparison]] = {
    comparison.type_name: comparison
    for comparison in (
        EmailComparison,
        BirthDateComparison,
        DateComparison,
        PhoneComparison,
        CoordinatesComparison,
        LocalityComparison,
        AddressComparison,
        TitleComparison,
        OrganizationComparison,
        GivenNameComparison,
        FamilyNameComparison,
        PersonNameComparison,
        AgeComparison,
        NumberComparison,
        IdentifierComparison,
        TextComparison,
    )
}
