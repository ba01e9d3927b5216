"""What differs between languages: one declaration for each. Codes are wordfreq's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from cogsig_infer.errors import CogsigError

AUTO = "auto"
UNLISTED = "und"
"""Any language that has spaces between its words, but no lexicon."""
UNSPACED = ("zh", "ja")


@dataclass(frozen=True)
class Language:
    name: str
    titles: str = ""
    """Abbreviations that never end a sentence, beside `SHARED_TITLES`."""
    abbreviations: str = ""
    """Those that end one only before a capital, beside `SHARED_ABBREVIATIONS`."""
    ordinals: bool = False
    """Whether `5.` means "fifth", and so ends a sentence only before a capital."""
    after_ordinals: str = ""
    """Capitalised words before which it does not."""
    before_ordinals: str = ""
    """Articles and the like, after which it does not either."""
    openers: str = ""
    """Words that show, by their capital, that a sentence ended with an initial or `U.S.`."""
    stops: str = ""
    """Its own marks that end a sentence. Only `;` means something else in other languages."""
    normal_form: Literal["NFC", "NFKC"] = "NFC"
    respelling: Mapping[str, str] = field(default_factory=dict)
    """What a lexicon writes for a character, before it folds case."""
    divided: bool = False
    """Whether the lexicon lists pieces of what stands between spaces."""
    cost_of_division: float = 0.0
    """How much rarer, in Zipf, a word is for each further piece that it is made of."""
    right_to_left: bool = False


SHARED_TITLES = "mr mrs ms mme mlle dr prof st vs cf"
SHARED_ABBREVIATIONS = "nr vol p pp fig ca al etc inc ltd co jr"

_POINTS = [
    *(*range(0x591, 0x5BE), 0x5BF, 0x5C1, 0x5C2, 0x5C4, 0x5C5, 0x5C7),
    *(*range(0x610, 0x61B), 0x640, *range(0x64B, 0x660), 0x670, *range(0x6D6, 0x6DD)),
]
_UNPOINTED = dict.fromkeys(map(chr, _POINTS), "")
"""Hebrew's and Arabic's vowel marks are optional, and so is the stroke that stretches a word."""
_HALF_SPACE = {"\u200c": "·"}
"""It is part of a Persian word's spelling, and a lexicon passes over what is invisible."""
_SERBIAN = dict(
    zip(
        "абвгдђежзијклљмнњопрстћуфхцчџш",
        "a b v g d đ e ž z i j k l lj m n nj o p r s t ć u f h c č dž š".split(),  # noqa: SIM905
        strict=True,
    )
)

LANGUAGES = {
    UNLISTED: Language("a language without a lexicon", stops="։።۔॥"),
    "ar": Language("Arabic", "د", normal_form="NFKC", respelling=_UNPOINTED, right_to_left=True),
    "bg": Language("Bulgarian", "проф доц ул бул гр св напр вж", "г в т др стр лв хил млн млрд"),
    "bn": Language("Bengali", "ড ডা মো", stops="॥৷", normal_form="NFKC"),
    "ca": Language("Catalan", "sr sra dra av", "núm pàg ex aprox tel"),
    "cs": Language(
        "Czech", "např tzv tj resp sv ing mgr doc mudr judr", "atd apod č str r tis mil", True
    ),
    "da": Language("Danish", "hr fr eks jf dvs pga ifm vedr skt", "osv kl kr mio mia evt", True),
    "de": Language(
        "German",
        "hr fr bzw vgl ggf sog v inkl bspw geb z d u",
        "usw evtl s bd abs art abb mio mrd jh str chr a h b min max",
        ordinals=True,
        after_ordinals="januar februar märz april mai juni juli august september oktober november "
        "dezember jahrhundert jahrhunderts",
        before_ordinals="der die das dem den des am im zum zur vom beim ins ihr ihre ihrem ihren "
        "ihrer sein seine seinem seinen seiner jeder jede jedes jeden jedem",
        openers="dann er sie wir ich aber",
    ),
    "el": Language(
        "Greek", "κ δρ βλ αγ", "κλπ σελ αρ εκ δισ χλμ αι", stops=";\u037e"
    ),
    "en": Language(
        "English",
        "messrs rev hon gov sen rep pres gen col maj capt lt sgt cpl adm mt ft v viz approx fr sr",
        "no nos vols figs eq ch sec art ed eds op c b d est corp bros dept ave rd blvd jan feb mar "
        "apr jun jul aug sep sept oct nov dec min max oz lb lbs hr",
        openers="the then he she it we they you this that these those there but however in what if",
    ),
    "es": Language(
        "Spanish", "sr sra srta dra lic ing av avda ee", "ud uds núm pág ej aprox uu",
        openers="el la los las en pero",
    ),
    "fa": Language(
        "Persian", normal_form="NFKC", respelling=_UNPOINTED | _HALF_SPACE, right_to_left=True
    ),
    "fi": Language("Finnish", "esim mm ns ks vrt", "jne ym yms n s v eaa jaa ekr jkr milj", True),
    "fil": Language("Filipino", "gng bb dra atty sen gen sta sto"),
    "fr": Language("French", "mm mgr pr ste", "av apr env ex éd chap art janv févr oct nov déc"),
    "he": Language("Hebrew", normal_form="NFKC", respelling=_UNPOINTED, right_to_left=True),
    "hi": Language("Hindi", "डॉ डा प्रो पं", stops="॥", normal_form="NFKC"),
    "hu": Language("Hungarian", "pl ill ún id ifj özv vö", "stb kb u sz kft", True),
    "id": Language("Indonesian", "ir drs hj jl bpk", "dll dsb dkk no hlm tbk"),
    "is": Language("Icelandic", "hr sr sbr skv", "kl kr bls frv", True),
    "it": Language("Italian", "sig dott avv ing on cfr", "ecc es pag art n sec"),
    "ja": Language("Japanese", stops="．｡", normal_form="NFKC", divided=True),
    "ko": Language("Korean", normal_form="NFKC", divided=True),
    "lt": Language("Lithuanian", "pvz doc šv gerb", "m d a g kt pan proc tūkst mln"),
    "lv": Language("Latvian", "piem sk", "utt g gs lpp milj", True),
    "mk": Language("Macedonian", "проф ул св пр", "г год итн др стр"),
    "ms": Language("Malay", "en pn tn hj", "dll dsb no sdn bhd"),
    "nb": Language("Norwegian", "hr eks jf dvs pga", "osv kl kr mill mrd evt", True),
    "nl": Language("Dutch", "dhr mevr drs ir ing bijv bv", "enz blz evt resp chr v"),
    "pl": Language("Polish", "np tzw tj tzn ul św im inż ks gen", "itd itp r w ok tys godz", True),
    "pt": Language("Portuguese", "sr sra dra av exmo eng", "pág ex aprox art séc"),
    "ro": Language("Romanian", "dl dna str sf ing", "ex art pag", respelling={"ş": "ș", "ţ": "ț"}),
    "ru": Language(
        "Russian", "проф ул св им напр см тов", "г гг в вв т д е п н э др стр руб тыс млн млрд"
    ),
    "sh": Language(
        "Serbo-Croatian", "npr tzv tj sv нпр тзв др св", "itd br str god итд", True,
        respelling=_SERBIAN,
    ),
    "sk": Language("Slovak", "napr tzv tj resp sv ing mgr doc", "atď č str r tis mil", True),
    "sl": Language("Slovene", "npr tj oz sv mag g ga", "itd ipd št str", True),
    "sv": Language("Swedish", "ex dvs jfr pga", "osv kl kr s resp"),
    "ta": Language("Tamil", "திரு", normal_form="NFKC"),
    "tr": Language(
        "Turkish", "doç av sn bkz örn", "vb yy no cad sok", True,
        respelling={"İ": "i", "I": "ı", "ș": "ş", "ț": "ţ"},
    ),
    "uk": Language("Ukrainian", "проф вул св ім напр див", "р рр ст т д ін грн тис млн млрд"),
    "ur": Language(
        "Urdu", stops="۔", normal_form="NFKC", respelling=_UNPOINTED, right_to_left=True
    ),
    "vi": Language("Vietnamese", "tp ts gs pgs ths"),
    "zh": Language("Chinese", stops="．｡", normal_form="NFKC", divided=True, cost_of_division=1.0),
}  # fmt: skip
_OTHER_NAMES = """
ar:ara,arb bg:bul bn:ben ca:cat cs:ces,cze da:dan de:deu,ger el:ell,gre en:eng es:spa
fa:fas,per,pes,farsi fi:fin fil:tl,tgl,tagalog fr:fra,fre he:heb,iw hi:hin hu:hun id:ind is:isl,ice
it:ita ja:jpn ko:kor lt:lit lv:lav,lvs mk:mkd,mac ms:msa,may,zsm nb:no,nor,nob nl:nld,dut pl:pol
pt:por ro:ron,rum ru:rus sh:hr,sr,bs,hbs,hrv,srp,bos,croatian,serbian,bosnian sk:slk,slo
sl:slv,slovenian sv:swe ta:tam tr:tur uk:ukr ur:urd vi:vie zh:zho,chi,cmn,mandarin"""
"""What data sets call these languages, mostly by ISO 639."""
_CODES = {name: code for code, one in LANGUAGES.items() for name in (code, one.name.casefold())} | {
    name: entry.partition(":")[0]
    for entry in _OTHER_NAMES.split()
    for name in entry.partition(":")[2].split(",")
}


def or_unlisted(code: str) -> str:
    """A manifest may name any language."""
    return code if code in LANGUAGES else UNLISTED


def find_language(given: str) -> str | None:
    """The code of a language that is named as in `de`, `pt-BR`, `deu_Latn` or `German`."""
    wanted = given.strip().casefold()
    return _CODES.get(wanted) or _CODES.get(wanted.replace("_", "-").partition("-")[0])


def language_choice(given: str | Sequence[str]) -> str | None:
    """The codes of one language or several, as in `de,fr`; None for `AUTO`."""
    names = given.split(",") if isinstance(given, str) else list(given)
    return None if names == [AUTO] else ",".join(dict.fromkeys(map(language_code, names))) or None


def language_code(given: str) -> str:
    """As `find_language`, for a name that must be one of them."""
    if code := find_language(str(given)):
        return code
    listed = " ".join(code for code in LANGUAGES if code != UNLISTED)
    raise CogsigError(
        f"There is no language {given!r}. Choose: {listed}; or {UNLISTED} for any other that has "
        "spaces between its words."
    )
