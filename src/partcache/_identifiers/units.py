"""Units and currencies, each under one spelling."""

import re

from partcache._identifiers.context import FUNCTION_WORDS, by_spelling, next_word, words

TIME_UNITS = by_spelling(
    {
        "second": "s sec secs second seconds",
        "minute": "min mins minute minutes",
        "hour": "h hr hrs hour hours",
        "day": "day days",
        "week": "wk wks week weeks",
        "month": "mo mos month months",
        "year": "yr yrs year years",
        "decade": "decade decades",
    }
)
# "$" and "¥" belong to several countries, so they equal no currency code.
CURRENCIES = by_spelling(
    {
        "dollar": "$ dollar dollars buck bucks",
        "cent": "¢ cent cents",
        "USD": "us$",
        "CAD": "c$ ca$",
        "AUD": "a$ au$",
        "NZD": "nz$",
        "HKD": "hk$",
        "SGD": "s$",
        "BRL": "r$",
        "EUR": "€ euro euros",
        "GBP": "£ quid sterling",
        "JPY": "yen",
        "CNY": "yuan rmb",
        "rupee": "₹ rs rupee rupees",
        "peso": "peso pesos",
        "franc": "franc francs",
        "BTC": "₿ bitcoin bitcoins",
    }
    | {sign: sign for sign in "¥₩₽₺₪₫₱₦₴฿"}
) | {
    code: code.upper()
    for code in words(
        """aed aud brl btc cad chf cny czk dkk eth eur gbp hkd huf idr ils inr jpy krw mxn ngn nok
        nzd pln sek sgd thb usd zar"""
    )
}
_DOLLARS = by_spelling(
    {"USD": "us american", "CAD": "canadian", "AUD": "australian", "SGD": "singapore"}
)
_MEASURES = by_spelling(
    {
        "%": "% percent pct",
        "‰": "‰",
        "mg": "mg milligram milligrams",
        "µg": "µg μg ug mcg microgram micrograms",
        "g": "g gram grams",
        "kg": "kg kgs kilo kilos kilogram kilograms",
        "tonne": "tonne tonnes",
        "ton": "ton tons",
        "oz": "oz ounce ounces",
        "lb": "lb lbs",
        "pound": "pound pounds",
        "nm": "nm",
        "mm": "mm millimeter millimeters millimetre millimetres",
        "cm": "cm centimeter centimeters centimetre centimetres",
        "m": "m meter meters metre metres",
        "km": "km kms kilometer kilometers kilometre kilometres",
        "inch": 'inch inches " ″ ”',
        "ft": "ft foot feet ′",
        "yd": "yd yds yard yards",
        "mile": "mi mile miles",
        "ml": "ml milliliter milliliters millilitre millilitres",
        "l": "l liter liters litre litres",
        "gal": "gal gallon gallons",
        "cup": "cup cups",
        "tsp": "tsp teaspoon teaspoons",
        "tbsp": "tbsp tablespoon tablespoons",
        "mph": "mph",
        "km/h": "km/h kph kmh",
        "ms": "ms millisecond milliseconds",
        "µs": "µs μs microsecond microseconds",
        "ns": "ns nanosecond nanoseconds",
        "°": "° degree degrees",
        "°C": "°c ℃ celsius centigrade",
        "°F": "°f ℉ fahrenheit",
        "K": "kelvin",
        "bit": "bit bits",
        "byte": "byte bytes",
        "KB": "kb kilobyte kilobytes",
        "MB": "mb megabyte megabytes",
        "GB": "gb gig gigs gigabyte gigabytes",
        "TB": "tb terabyte terabytes",
        "Kb": "kbit kilobit kilobits",
        "Mb": "mbit megabit megabits",
        "Gb": "gbit gigabit gigabits",
        "W": "w watt watts",
        "mW": "milliwatt milliwatts",
        "kW": "kw kilowatt kilowatts",
        "MW": "megawatt megawatts",
        "V": "v volt volts",
        "A": "amp amps ampere amperes",
        "Hz": "hz hertz",
        "kcal": "kcal",
        "px": "px pixel pixels",
    }
    | {
        unit: unit.lower()
        for unit in words("GHz GiB GW Gbps Kbps KiB Mbps MHz MiB TiB kHz kWh mA mAh mw psi rpm")
    }
)
_ANY_CASE = TIME_UNITS | CURRENCIES | _MEASURES
# Symbols whose case tells milli from mega, or bits from bytes.
_EXACT_CASE = words("Kb Mb Gb Tb KBps MBps GBps mW MW mWh MWh mV MV mJ MJ mPa MPa mHz Mg Mm mM MA")
_WORKDAYS = words("business working work")

_UNIT = re.compile(
    r"[\"″”′]|(?:-|\s*+)((?i:km/h|per cent)\b|°\s?[CFcf]\b|[^\W\d_]{1,20}+|[^\w\s\"”])"
)
_LETTER_CODE = re.compile(r"(?<=\s)[A-Za-z]-\d")
_WEIGHT = re.compile(r"(?i)\b(?:weigh|kg|kilo|gram|ounce|oz\b|lbs?\b|heav)")
_MONEY = re.compile(r"(?i)[£$€]|\b(?:euro|dollar|gbp|usd|sterling|transfer|refund|deposit)")
_CLUE_REACH = 80


def read_unit(text: str, position: int) -> tuple[str, int]:
    """The unit after a number that ends at `position`, and its end; "" if there is none."""
    found = _UNIT.match(text, position)
    if not found:
        return "", position
    written, end = found[1] or found[0], found.end()
    spelling = written.lower().replace(" ", "")
    following, following_end = next_word(text, end)
    if text[end : end + 1].isdigit() or _LETTER_CODE.match(text, end - len(written)):
        return "", position
    if written in _EXACT_CASE:
        return written, end
    if spelling in _DOLLARS and CURRENCIES.get(following) == "dollar":
        return _DOLLARS[spelling], following_end
    if spelling in _WORKDAYS and following in TIME_UNITS:
        return f"business {TIME_UNITS[following]}", following_end
    unit = _ANY_CASE.get(spelling, "")
    if unit == "°" and (scale := _ANY_CASE.get(following) or _ANY_CASE.get("°" + following)):
        return scale, following_end
    if unit == "pound":
        return _kind_of_pound(text, position), end
    if unit:
        return unit, end
    if following in ("days", "weeks", "months", "years") and written.isalpha():
        # "3 sick days" is 3 days, but the word between stays outside the identifier.
        is_detached = found.start(1) > position and spelling not in FUNCTION_WORDS
        return (TIME_UNITS[following] if is_detached else ""), position
    return "", position


def _kind_of_pound(text: str, position: int) -> str:
    nearby = text[max(0, position - _CLUE_REACH) : position + _CLUE_REACH]
    is_weight, is_money = bool(_WEIGHT.search(nearby)), bool(_MONEY.search(nearby))
    if is_weight == is_money:
        return "pound"
    return "lb" if is_weight else "GBP"
