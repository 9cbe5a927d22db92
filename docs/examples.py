"""Write the manual's example tables into the current folder. Nothing is downloaded."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, load_wine


def digits(rng):
    """scikit-learn's handwritten digits. Of the first file's rows, 100 keep their label."""
    table = load_digits(as_frame=True).frame.astype(int).sample(frac=1, random_state=0)
    table.insert(0, "digit", table.pop("target").astype("Int64"))
    table.insert(0, "id", [f"d{n:04}" for n in range(len(table))])
    old, new = table[:1300], table[1300:]
    old = old.assign(digit=old.digit.where(np.arange(len(old)) < 100))
    return {"digits.csv": old, "new-digits.csv": new}


def wines(rng):
    """scikit-learn's wines with no labels, and their labels apart."""
    X, y = load_wine(return_X_y=True, as_frame=True)
    table = X[["alcohol", "flavanoids", "color_intensity", "hue", "proline"]]
    table = table.assign(grape=y.map(dict(enumerate("ABC")))).sample(frac=1, random_state=0)
    table.insert(0, "wine", [f"w{n:03}" for n in range(len(table))])
    return {"wines.csv": table.drop(columns="grape"), "grapes.csv": table[["wine", "grape"]]}


def payments(rng):
    """Made up. Frauds are larger, come from newer accounts, and happen at night."""
    n = 3000
    fraud = rng.random(n) < 0.05
    table = pd.DataFrame(
        {
            "payment": [f"p{i:04}" for i in range(n)],
            "outcome": np.where(np.arange(n) < 600, np.where(fraud, "fraud", "ok"), ""),
            "amount": np.exp(rng.normal(3.5 + 1.8 * fraud, 1)).round(2),
            "account_days": np.exp(rng.normal(6 - 1.8 * fraud, 1)).round(),
            "at_night": rng.random(n) < 0.1 + 0.4 * fraud,
            "channel": rng.choice(["web", "app", "shop"], n),
        }
    )
    new = table[600:].drop(columns="outcome")
    attack = new[fraud[600:] | (new.index < 900)]
    return {"payments.csv": table[:600], "unchecked.csv": new, "attack.csv": attack}


def scans(rng):
    """Made-up spectra. Each of 120 samples is scanned three times, and 50 have lab values."""
    nm = np.arange(1100, 2300, 20)
    bands = np.exp(-(((nm - np.array([[1400], [1650], [1750], [2100]])) / 110) ** 2))
    amounts = rng.uniform(size=(120, 4))
    lab = [8, 2] + [6, 3] * amounts[:, [1, 3]] + rng.normal(0, 0.2, size=(120, 2))
    lab[50:] = np.nan
    clean = amounts @ bands + 3 * np.exp(-(((nm - 1940) / 60) ** 2))
    sample = np.repeat(np.arange(120), 3)
    gain, offset = rng.normal(1, 0.2, size=(360, 1)), rng.normal(0, 0.1, size=(360, 1))
    spectra = gain * clean[sample] + offset + rng.normal(0, 0.005, size=(360, len(nm)))
    table = pd.DataFrame(np.hstack([lab[sample], spectra]), columns=["protein", "fat", *nm])
    table.insert(0, "sample", [f"s{s:03}" for s in sample])
    table.insert(0, "scan", [f"s{s:03}-{i % 3 + 1}" for i, s in enumerate(sample)])
    return {"scans.csv": table.round(4), "new-scans.csv": table[150:].dropna(axis=1).round(4)}


def sales(rng):
    """Made up. Sales follow advertising, and a demand that wanders over time."""
    ads = rng.uniform(0, 10, 400)
    sold = 100 + 4 * ads + rng.normal(0, 1.5, 400).cumsum() + rng.normal(0, 2, 400)
    days = pd.date_range("2024-01-01", periods=400)
    return {"sales.csv": pd.DataFrame({"day": days, "ads": ads.round(1), "sales": sold.round(1)})}


def tickets(rng):
    """Made-up messages from customers. Fifteen have a topic."""
    lines = {
        "billing": ["I was charged twice for {}", "The invoice for {} is wrong", "Refund {} now"],
        "delivery": ["I am still waiting for {}", "The courier lost {}", "When will you ship {}?"],
        "damage": ["I found {} broken", "There is a crack in {}", "The box crushed {}"],
    }
    things = ["lamp", "kettle", "chair", "radio", "clock", "printer", "mirror", "heater"]
    rows = [
        (topic, line.format(f"my {thing}"))
        for thing in things
        for topic in lines
        for line in lines[topic]
    ]
    table = pd.DataFrame(rows, columns=["topic", "message"])
    table.loc[table.index % 5 > 0, "topic"] = None
    return {"tickets.csv": table}


def reviews(rng):
    """Made-up reviews with any number of complaints. The first 80 are labelled."""
    complaints = {
        "price": ["it costs too much", "not worth the money", "cheaper elsewhere", "overpriced"],
        "delivery": ["it came late", "the courier lost it", "I waited weeks", "slow to ship"],
        "quality": [
            "it broke at once",
            "the parts are flimsy",
            "it stopped working",
            "poorly made",
        ],
    }
    praise = [
        "nice colour",
        "looks good",
        "all fine",
        "easy to use",
        "my son likes it",
        "just right",
    ]
    rows = []
    for i in range(400):
        tags = [tag for tag in complaints if rng.random() < 0.3]
        parts = [rng.choice(own) for own in (praise, *map(complaints.get, tags))]
        label = (";".join(tags) or "(none)") if i < 80 else ""
        rows.append((f"v{i:03}", label, "; ".join(rng.permutation(parts)).capitalize()))
    return {"reviews.csv": pd.DataFrame(rows, columns=["id", "complaint", "review"])}


def survey(rng):
    """Made-up answers to why people cancelled. A random 150 of them have been given a theme."""
    n = 2000
    reasons = {
        "price": ["too expensive", "the price went up", "found a cheaper offer", "costs too much"],
        "support": ["nobody answered my calls", "the help desk was rude", "waited weeks for help"],
        "faults": ["the app keeps crashing", "it is slow and freezes", "lost my files twice"],
        "moved": ["we moved abroad", "my company closed", "changed jobs"],
    }
    plan = rng.choice(["basic", "premium"], n, p=[0.6, 0.4])
    shares = {"basic": [0.5, 0.15, 0.25, 0.1], "premium": [0.2, 0.4, 0.3, 0.1]}
    themes = [rng.choice(list(reasons), p=shares[own]) for own in plan]
    vague = ["it was not for me", "we had had enough", "it was not worth it"]
    answers = [rng.choice(vague if rng.random() < 0.15 else reasons[theme]) for theme in themes]
    ids, months = [f"r{i:04}" for i in range(n)], rng.integers(1, 120, n)
    coded = pd.DataFrame({"id": ids, "theme": themes}).sample(150, random_state=0)
    table = pd.DataFrame({"id": ids, "plan": plan, "months": months, "answer": answers})
    described = {
        "class": list(reasons),
        "description": [
            "It is expensive, or another offer is cheaper",
            "Customer service was slow or unhelpful",
            "The software crashes or loses data",
            "A move, a new job or a closed business",
        ],
    }
    return {
        "survey.csv": table,
        "themes.csv": coded,
        "reasons.csv": pd.DataFrame(described),
    }


def papers(rng):
    """Made-up papers. A review wants the trials of exercise against depression."""
    designs = ["randomised trial", "controlled trial", "cohort study", "survey", "case report"]
    cures = ["running", "strength training", "yoga", "lithium", "zinc", "sertraline", "fasting"]
    ills = ["depression", "low mood", "asthma", "migraine", "diabetes", "insomnia", "back pain"]
    groups = ["students", "older adults", "nurses", "veterans", "new mothers", "athletes"]
    rows = []
    for design, cure, ill, group in rng.integers([5, 7, 7, 6], size=(800, 4)):
        title = f"{cures[cure].capitalize()} for {ills[ill]} in {groups[group]}"
        abstract = (
            f"This {designs[design]} followed {rng.integers(20, 900)} {groups[group]} with "
            f"{ills[ill]}, and measured the effect of {cures[cure]}."
        )
        verdict = "include" if design < 2 and cure < 3 and ill < 2 else "exclude"
        rows.append((title, abstract, rng.integers(1995, 2025), verdict))
    return {"papers.csv": pd.DataFrame(rows, columns=["title", "abstract", "year", "verdict"])}


def leads(rng):
    """Made up. Larger firms that visit often tend to buy, and one guess in ten is wrong."""
    size, visits, whim = rng.normal(size=(3, 1500))
    buys = size + visits + whim > 0
    table = pd.DataFrame(
        {
            "staff": np.exp(3 + size).round(1),
            "visits": np.exp(2 + 0.5 * visits).round(1),
            "guess": np.where(buys ^ (rng.random(1500) < 0.1), "Hot.", "Cold."),
            "lead": np.where(np.arange(1500) < 100, np.where(buys, "hot", "cold"), ""),
        }
    )
    return {"leads.csv": table}


for make in (digits, wines, payments, scans, sales, tickets, reviews, survey, papers, leads):
    for name, table in make(np.random.default_rng(0)).items():
        if not Path(name).exists():  # A file of that name may be someone's own.
            table.to_csv(name, index=False)
