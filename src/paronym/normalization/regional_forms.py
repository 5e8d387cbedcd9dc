"""The legal forms that cleanco lacks, by position in the name. Each table maps a folded spelling to its abbreviation.

Stores record the version of these tables, so a change after a release requires a new `LEGAL_FORMS_VERSION`.
"""

import re


def _parse_forms(text: str) -> dict[str, str]:
    """Parse entries separated by semicolons or line breaks: "ABBREVIATION: SPELLING, SPELLING", or one spelling."""
    entries = [entry.split(": ") for entry in re.split(r"\s*[;\n]\s*", text.strip())]
    return {spelling: entry[0] for entry in entries for spelling in entry[-1].split(", ")}


# These may follow a name, in any number.
SUFFIX_FORMS = _parse_forms(
    # Indonesia, Malaysia, Singapore and the Philippines
    """
    TBK: TBK, PT TBK; PERSERO: PERSERO, PT PERSERO; PERSERODA
    SDNBHD: SDN BERHAD, SENDIRIAN BERHAD, SENDIRIAN BHD; OPC: OPC, ONE PERSON CORPORATION; 私人有限公司"""
    # Vietnam, Thailand, Laos, Cambodia and Myanmar
    """
    CTCP: CTCP, CONG TY CO PHAN, CONG TY CP; TNHH: TNHH, TNHH MTV, CONG TY TNHH, CONG TY TNHH MTV
    JSC: JOINT STOCK COMPANY, JOINT STOCK CO; LLC: ONE MEMBER LIMITED LIABILITY COMPANY, ONE MEMBER LLC
    LTD: ONE MEMBER COMPANY LIMITED, ONE MEMBER CO LTD
    PCL: PCL, PUBLIC COMPANY LIMITED, PUBLIC COMPANY LTD, PUBLIC CO LTD; LP: LTD PART
    จำกัด: จำกัด, จํากัด; มหาชน: จำกัด มหาชน, จํากัด มหาชน; บจก; บมจ; หจก; ຈຳກັດ: ຈຳກັດ, ຈໍາກັດ; ມະຫາຊົນ
    ឯក; មក; ខូអិលធីឌី; လီမိတက်; ကုမ္ပဏီ"""
    # Turkey, the Gulf and Israel
    """
    AS: ANONIM SIRKETI, TURK ANONIM SIRKETI; AO: ANONIM ORTAKLIGI, TURK ANONIM ORTAKLIGI
    LTDSTI: LTD STI, LIMITED SIRKETI; KOLLSTI: KOLL STI, KOLLEKTIF SIRKETI; KOMSTI: KOM STI, KOMANDIT SIRKETI
    WLL: WLL, W L L; FZE; FZCO; FZLLC: FZ LLC; DMCC; PRJSC; KSCC; KSCP; QPSC; BSC: BSC C
    PJSC: PUBLIC JOINT STOCK COMPANY; CJSC: CLOSED JOINT STOCK COMPANY; OJSC: OPEN JOINT STOCK COMPANY
    LLC: SOLE PROPRIETORSHIP LLC
    ذمم: ذمم, ذ م م, شذمم, ش ذ م م, ذات مسؤولية محدودة, المحدودة; شمم: شمم, ش م م; شمع: شركة مساهمة عامة
    בעמ: בעמ, בע מ, בערבון מוגבל"""
    # Greece and Cyprus
    """
    ΑΕ: ΑΕ, ΑΝΩΝΥΜΗ ΕΤΑΙΡΕΙΑ, ΑΝΩΝΥΜΗ ΕΤΑΙΡΙΑ; ΑΒΕΕ; ΑΕΒΕ; ΕΠΕ; ΜΕΠΕ; ΙΚΕ; ΟΕ; ΕΕ; ΛΤΔ; ΜΟΝΟΠΡΟΣΩΠΗ; ΣΙΑ: ΣΙΑ, ΚΑΙ ΣΙΑ
    AEBE; SA: SINGLE MEMBER SA; PC: SINGLE MEMBER PC"""
    # Latin America
    """
    CA: COMPANIA ANONIMA; CIA: CIA, Y CIA; LTDA: LIMITADA, LTDA ME, LTDA EPP; UNIPESSOAL
    EIRELI: EIRELI, EIRELI ME, EIRELI EPP
    SA: SOCIEDADE ANONIMA, SA ESP; SAC: SOCIEDAD ANONIMA CERRADA; SACI; SACIF; SAICF
    SRL: SOCIEDAD DE RESPONSABILIDAD LIMITADA; SAS: SOCIEDAD POR ACCIONES SIMPLIFICADA, SAS DE CV
    SADECV: SOCIEDAD ANONIMA DE CAPITAL VARIABLE; SOFOM: SOFOM, SOFOM ENR, SOFOM ER
    SCDERL: SC DE RL, SC DE RL DE CV; SPRDERL: SPR DE RL, SPR DE RL DE CV"""
    # Central and south-eastern Europe, and Estonia
    """
    SPZOO: SPOLKA Z OGRANICZONA ODPOWIEDZIALNOSCIA; SA: SPOLKA AKCYJNA; SPK: SPOLKA KOMANDYTOWA; SPJ: SPOLKA JAWNA
    AS: AKCIOVA SPOLECNOST, AKCIOVA SPOLOCNOST, AKTSIASELTS; SRO: SPOLECNOST S RUCENIM OMEZENYM
    KS: KOMANDITNI SPOLECNOST; VOS: VEREJNA OBCHODNI SPOLECNOST; KFT: KORLATOLT FELELOSSEGU TARSASAG
    BT: BETETI TARSASAG; ZRT: ZARTKORUEN MUKODO RESZVENYTARSASAG; NYRT: NYILVANOSAN MUKODO RESZVENYTARSASAG
    GMBH: GESMBH, GES MBH, GESELLSCHAFT MIT BESCHRANKTER HAFTUNG; UG: UG HAFTUNGSBESCHRANKT
    JDOO; EOOD; ЕООД; ООД; ЕАД; ДОО; OU: OSAUHING"""
)

# These count only as a name's last word, because elsewhere they are more often initials or words.
LAST_WORD_FORMS = _parse_forms("UD; PLT; SDN; VCC; FZC; SPC; KSC; QSC; OE; ABEE; SAC; SAU; SAIC; BT; DD; SIA; АД")

# These may precede a name.
PREFIX_FORMS = _parse_forms(
    """
    PT: PERSEROAN TERBATAS, PERUSAHAAN PERSEROAN PERSERO PT; PERUM; PERUMDA; CV; UD
    CTY: CTY, CONG TY, TONG CONG TY; CTCP: CTCP, CONG TY CO PHAN, CONG TY CP, CTY CO PHAN, CTY CP
    TNHH: TNHH, CONG TY TNHH, CTY TNHH, CONG TY TRACH NHIEM HUU HAN; DNTN: DNTN, DOANH NGHIEP TU NHAN
    บริษัท; บจก; บมจ; หจก: หจก, ห้างหุ้นส่วนจำกัด; ບໍລິສັດ; ក្រុមហ៊ុន; شركة
    JSC: JOINT STOCK COMPANY; AS: AKTSIASELTS, AKCIJU SABIEDRIBA; OU: OU, OSAUHING
    SIA: SIA, SABIEDRIBA AR IEROBEZOTU ATBILDIBU; AB: AKCINE BENDROVE; UAB: UZDAROJI AKCINE BENDROVE"""
)
# These may come between a leading form and the name.
PREFIX_MODIFIERS = ("PERSERO", "MTV", "MOT THANH VIEN", "1 THANH VIEN", "HAI THANH VIEN", "HOP DANH")

# A leading form that is also initials, such as CV, is kept if only these words would remain.
GENERIC_WORDS = """ASSOCIATES CAPITAL CONSULTING ENERGY ENGINEERING ENTERPRISES FINANCIAL GROUP HEALTH HOLDING HOLDINGS
INDUSTRIES INTERNATIONAL MEDICAL MEDICINE PARTNERS SCIENCES SERVICES SOLUTIONS SYSTEMS TECHNOLOGIES THERAPEUTICS
TRUCKS"""

# Forms in scripts that have no space between the form and the name.
UNSPACED_FORMS = "私人有限公司 บริษัท ห้างหุ้นส่วนจำกัด จำกัด จํากัด ບໍລິສັດ ຈຳກັດ ຈໍາກັດ ក្រុមហ៊ុន ខូអិលធីឌី ကုမ္ပဏီ လီမိတက်"

# Trailing forms that only their periods distinguish from a word or a state.
DOTTED_FORMS = ("CA", "SAL", "TAS", "TAO", "IKE", "KS", "VOS", "شمع")
