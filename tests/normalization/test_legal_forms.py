"""`normalize="companies"` drops each region's legal forms in every engine, and `legal_form` reports them."""

import polars as pl
import pytest

import paronym as pn
from paronym.normalization import regional_forms
from paronym.normalization.scalar import normalize_scalar

# Each case is a name, the part of it that is not a legal form, and the abbreviation of its form.
CASES = {
    "Indonesia": [
        ("PT Bank Mandiri (Persero) Tbk", "Bank Mandiri", "TBK"),
        ("Bank Mandiri Persero Tbk PT", "Bank Mandiri", "PT"),
        ("PT. Pertamina (Persero)", "Pertamina", "PERSERO"),
        ("PT (Persero) Pelindo", "Pelindo", "PT"),
        ("Perusahaan Perseroan (Persero) PT Telkom Tbk.", "Telkom", "TBK"),
        ("PT Smart Corporation Tbk", "Smart", "TBK"),
        ("PT Sinar Co., Ltd.", "Sinar", "LTD"),
        ("PT Energy Mega Persada", "Energy Mega Persada", "PT"),
        ("CV. Maju Jaya", "Maju Jaya", "CV"),
        ("CV Maju Jaya", "Maju Jaya", "CV"),
        ("UD Sumber Rejeki", "Sumber Rejeki", "UD"),
        ("Sumber Rejeki, UD", "Sumber Rejeki", "UD"),
    ],
    "Malaysia, Singapore and the Philippines": [
        ("Maju Sdn. Bhd.", "Maju", "SDNBHD"),
        ("Maju Sendirian Berhad", "Maju", "SDNBHD"),
        ("Crowe Malaysia PLT", "Crowe Malaysia", "PLT"),
        ("Grab Pte. Ltd.", "Grab", "LTD"),
        ("Lion Fund VCC", "Lion Fund", "VCC"),
        ("大华私人有限公司", "大华", "私人有限公司"),
        ("Smart Transport OPC", "Smart Transport", "OPC"),
    ],
    "Vietnam": [
        ("Công ty Cổ phần Sữa Việt Nam", "Sữa Việt Nam", "CTCP"),
        ("Công ty TNHH MTV Hòa Phát", "Hòa Phát", "TNHH"),
        ("Công ty Trách nhiệm hữu hạn Một thành viên Hòa Phát", "Hòa Phát", "TNHH"),
        ("Cty TNHH Hoa Phat", "Hoa Phat", "TNHH"),
        ("CTCP FPT", "FPT", "CTCP"),
        ("Tổng Công ty Khí Việt Nam - CTCP", "Khí Việt Nam", "CTCP"),
        ("Vingroup Joint Stock Company", "Vingroup", "JSC"),
        ("Hoa Phat One Member Co., Ltd.", "Hoa Phat", "LTD"),
    ],
    "Thailand, Laos, Cambodia and Myanmar": [
        ("บริษัท ปตท. จำกัด (มหาชน)", "ปตท", "มหาชน"),
        ("บริษัทปูนซิเมนต์ไทยจำกัด(มหาชน)", "ปูนซิเมนต์ไทย", "มหาชน"),
        ("บริษัท สยาม จํากัด", "สยาม", "จำกัด"),
        ("บมจ.การบินไทย", "การบินไทย", "บมจ"),
        ("ห้างหุ้นส่วนจำกัดสยาม", "สยาม", "หจก"),
        ("Siam Cement Public Company Limited", "Siam Cement", "PCL"),
        ("Siam Cement Public Co., Ltd.", "Siam Cement", "PCL"),
        ("Siam Cement PCL", "Siam Cement", "PCL"),
        ("ບໍລິສັດ ເບຍລາວ ຈຳກັດ", "ເບຍລາວ", "ຈຳກັດ"),
        ("ក្រុមហ៊ុន អង្គរ ឯ.ក", "អង្គរ", "ឯក"),
        ("ရွှေတောင်ကုမ္ပဏီလီမိတက်", "ရွှေတောင်", "လီမိတက်"),
    ],
    "Turkey, the Gulf and Israel": [
        ("Arçelik Anonim Şirketi", "Arçelik", "AS"),
        ("Yıldız Gıda Ltd. Şti.", "Yıldız Gıda", "LTDSTI"),
        ("Akbank T.A.Ş.", "Akbank", "TAS"),
        ("Almana Motors Co. W.L.L.", "Almana Motors", "WLL"),
        ("Noon FZ-LLC", "Noon", "FZLLC"),
        ("Zain K.S.C.P.", "Zain", "KSCP"),
        ("Bank Audi S.A.L.", "Bank Audi", "SAL"),
        ("شركة النور ذ.م.م", "النور", "ذمم"),
        ('טבע בע"מ', "טבע", "בעמ"),
    ],
    "Greece": [
        ("Τιτάν Α.Ε.", "Τιτάν", "ΑΕ"),
        ("Τιτάν Ανώνυμη Εταιρεία", "Τιτάν", "ΑΕ"),
        ("Αλφα Μονοπρόσωπη Ι.Κ.Ε.", "Αλφα", "ΙΚΕ"),
        ("Παππάς & Σία Ο.Ε.", "Παππάς", "ΟΕ"),
        ("Alfa I.K.E.", "Alfa", "IKE"),
    ],
    "Latin America": [
        ("Cervecería Polar, C.A.", "Cervecería Polar", "CA"),
        ("Pérez Hnos. C. A.", "Pérez Hnos", "CA"),
        ("Pérez S. C. A.", "Pérez", "SCA"),
        ("Inca Tops S.A.C.", "Inca Tops", "SAC"),
        ("Pérez y Cía. Limitada", "Pérez", "LTDA"),
        ("Padaria Sol Ltda - ME", "Padaria Sol", "LTDA"),
        ("Padaria Sol EIRELI", "Padaria Sol", "EIRELI"),
        ("Aspire, S.A.P.I. de C.V., SOFOM, E.N.R.", "Aspire", "SOFOM"),
    ],
    "Central Europe": [
        ("Żabka spółka z ograniczoną odpowiedzialnością", "Żabka", "SPZOO"),
        ("Orlen Spółka Akcyjna", "Orlen", "SA"),
        ("Kaufland v.o.s.", "Kaufland", "VOS"),
        ("Kovács Bt.", "Kovács", "BT"),
        ("Podravka d.d.", "Podravka", "DD"),
        ("Spar Ges.m.b.H.", "Spar", "GMBH"),
        ("S.C. Dedeman S.R.L.", "Dedeman", "SRL"),
        ("Билла ЕООД", "Билла", "ЕООД"),
    ],
    "Baltic states": [
        ('SIA "Rimi Latvia"', "Rimi Latvia", "SIA"),
        ("Rimi Latvia, SIA", "Rimi Latvia", "SIA"),
        ('AS "Latvenergo"', "Latvenergo", "AS"),
        ("AB „Achema“", "Achema", "AB"),
        ("Uždaroji akcinė bendrovė Maxima", "Maxima", "UAB"),
        ("OÜ Tallink", "Tallink", "OU"),
    ],
    "words and initials": [
        ("CV Sciences", "CV Sciences", ""),
        ("CV Sciences, Inc.", "CV Sciences", "INC"),
        ("PT Solutions", "PT Solutions", ""),
        ("PT Solutions Holdings S.A.", "PT Solutions Holdings", "SA"),
        ("P.T. Barnum LLC", "PT Barnum", "LLC"),
        ("C.V. Starr & Co., Inc. Trust", "CV Starr Co Inc Trust", ""),
        ("UD Trucks Corporation", "UD Trucks", "CORP"),
        ("SIA Engineering Company Limited", "SIA Engineering", "LTD"),
        ("SC Johnson", "SC Johnson", ""),
        ("AB InBev", "AB InBev", ""),
        ("MTV Networks", "MTV Networks", ""),
        ("PCL Construction", "PCL Construction", ""),
        ("Acme BT Fund", "Acme BT Fund", ""),
        ("Bank of Napa, CA", "Bank of Napa CA", ""),
        ("Mike and Ike", "Mike Ike", ""),
        ("Notary Public Inc", "Notary Public", "INC"),
        ("CV", "CV", ""),
        ("C.A.", "CA", ""),
        ("บริษัท", "บริษัท", ""),
    ],
}


@pytest.mark.parametrize("region", CASES)
def test_companies_drops_legal_forms(region):
    cases = pl.DataFrame(CASES[region], ["name", "core", "form"], orient="row")
    expected = cases.select(pn.normalize("core", "fold"))["core"].to_list()
    assert cases.select(pn.normalize("name", "companies"))["name"].to_list() == expected
    assert [normalize_scalar(name, "companies") for name in cases["name"]] == expected
    assert cases.select(pn.legal_form("name"))["name"].to_list() == cases["form"].to_list()


def test_companies_engines_agree_on_legal_forms():
    names = pl.DataFrame({"name": [name for cases in CASES.values() for name, _, _ in cases]})
    sql_result = pn.connect().register("names", names).sql("SELECT pn_normalize(name, rules := 'companies') FROM names")
    assert sql_result.fetchall() == names.select(pn.normalize("name", "companies")).rows()


def test_companies_drops_every_listed_spelling():
    """A spelling that is not in folded form would never match."""
    names = [f"Acme {spelling}" for spelling in regional_forms.SUFFIX_FORMS | regional_forms.LAST_WORD_FORMS]
    names += [f"{spelling} Acme" for spelling in regional_forms.PREFIX_FORMS]
    frame = pl.DataFrame({"name": names})
    assert frame.filter(pn.normalize("name", "companies") != "ACME")["name"].to_list() == []
