"""Prices an order. Deliberately faulty: `anabranch check` finds each fault."""


def shipping(country: str, weight: float) -> float:
    if country == "NZ":
        rate = 4.0
    elif country == "AU":
        rate = 9.5
    return rate * weight


def total(prices: list[float], coupon: float | None) -> float:
    amount = sum(prices)
    if coupon is not None:
        discount = min(coupon, amount)
    amount *= 1.15
    # No finding here: whenever this test passes, the same one has passed above.
    if coupon is not None:
        amount -= discount
    return amount


def address(street: str, city: str) -> str:
    label = street.strip()
    label = f"{street}, {city}"
    return label
