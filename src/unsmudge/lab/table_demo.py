"""A generated table of orders, with the structure and the errors of a real one."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from unsmudge.lab.human_errors import plant

_STATES = {
    "OR": ("Portland", "Eugene", "Salem", "Medford"),
    "WA": ("Seattle", "Spokane", "Tacoma", "Olympia"),
    "CA": ("Sacramento", "Oakland", "Fresno", "San Diego", "Pasadena"),
    "CO": ("Denver", "Boulder", "Fort Collins"),
    "TX": ("Austin", "Houston", "El Paso", "Dallas"),
}
_PRODUCTS = {
    "Kitchen": ("Espresso machine", "Cast iron pan", "Chef's knife", "Electric kettle", "Stand mixer"),
    "Garden": ("Pruning shears", "Garden hose", "Watering can", "Wheelbarrow"),
    "Office": ("Desk lamp", "Monitor stand", "Office chair", "Paper shredder"),
    "Outdoors": ("Sleeping bag", "Camping stove", "Hiking boots", "Head torch"),
    "Bathroom": ("Towel set", "Shower head", "Bath mat"),
}
TRUE_RULES = ("zip -> city,state", "product -> department,price", "total = quantity * price")


def orders(rows: int = 5_000, seed: int = 0) -> pl.DataFrame:
    """Clean orders, as text: zip determines city and state, product determines price, and total = quantity × price."""
    rng = np.random.default_rng(seed)
    places = [(city, state) for state, cities in _STATES.items() for city in cities for _ in range(2)]
    zips = rng.choice(np.arange(10_000, 99_999), len(places), replace=False)
    products = [(name, department) for department, names in _PRODUCTS.items() for name in names]
    prices, weights = np.round(rng.lognormal(3.6, 0.7, len(products))) - 0.01, rng.lognormal(0.6, 0.6, len(products))

    place, product = rng.integers(len(places), size=rows), rng.integers(len(products), size=rows)
    quantity = rng.geometric(0.45, rows).clip(max=9)
    shipping = rng.choice(3, rows, p=[0.65, 0.25, 0.1])
    days = np.maximum(1, np.round(np.array([6, 3, 1])[shipping] * rng.lognormal(0, 0.2, rows))).astype(int)
    weight = quantity * weights[product] * rng.lognormal(0, 0.04, rows) + 0.3
    columns = {
        "order_id": [f"A{100_000 + row}" for row in range(rows)],
        "ordered": [date(2025, 1, 1) + timedelta(int(day)) for day in np.sort(rng.integers(365, size=rows))],
        "zip": zips[place],
        "city": [places[at][0] for at in place],
        "state": [places[at][1] for at in place],
        "product": [products[at][0] for at in product],
        "department": [products[at][1] for at in product],
        "quantity": quantity,
        "price": [f"${price:,.2f}" for price in prices[product]],
        "total": [f"${total:,.2f}" for total in quantity * prices[product]],
        "weight": [f"{kilograms:.1f} kg" for kilograms in weight],
        "shipping": np.array(["Standard", "Express", "Overnight"])[shipping],
        "days": days,
        "gift": np.where(rng.random(rows) < 0.15, "yes", "no"),
    }
    return pl.DataFrame({name: [str(value) for value in values] for name, values in columns.items()})


def dirty_orders(seed: int = 0, rows: int = 5_000) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Orders with errors of every kind in about one cell in two hundred, and the truth."""
    truth = orders(rows, seed)
    return plant(truth, 0.005, seed=seed, keep=["order_id"])[0], truth
