"""A bound on a probability, in words. The API, the console, the report and the commands all use these."""

from decimal import Decimal

NAMED_POWERS = {6: "million", 9: "billion", 12: "trillion"}
LARGEST_NAMED_POWER = 14  # hundreds of trillions
# Characters of their own, so that 10⁴⁰ does not turn into 1040 when it is pasted elsewhere.
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def odds(bound: float) -> str:
    """Such as "1 in 6.6 million" or "1 in 10⁴⁰". The figure is rounded down, so it never overstates."""
    one_in = 1 / Decimal(str(bound))
    power = one_in.adjusted()
    if power > LARGEST_NAMED_POWER:
        return f"1 in 10{str(power).translate(SUPERSCRIPTS)}"
    step = 10 ** max(0, power - 1)
    figure = int(one_in) // step * step
    if (named := power - power % 3) in NAMED_POWERS:
        return f"1 in {figure / 10**named:g} {NAMED_POWERS[named]}"
    return f"1 in {figure:,}"
