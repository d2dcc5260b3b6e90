"""Splink on Abt-Buy and DBLP-ACM, with DuckDB on one thread.

As a program it takes a corpus's name, a folder with ours.csv, theirs.csv and checked.csv, and a file to write.
That gets the ids, the match weight and the probability of each pair that the blocking rules keep.
"""

import itertools
import re
import sys
from pathlib import Path

import duckdb
import pandas as pd
import splink.comparison_level_library as levels
import splink.comparison_library as comparisons
from splink import DuckDBAPI, Linker, SettingsCreator, block_on


def words(text):
    return re.findall(r"[^\W_]+", text.lower())


def codes(text):
    """Model numbers, without their punctuation."""
    joined = ("".join(words(each)) for each in text.split())
    return sorted({each for each in joined if len(each) >= 4 and re.search(r"\d", each)})


def graded(column, *conditions):
    grades = [levels.NullLevel(column), *map(levels.CustomLevel, conditions), levels.ElseLevel()]
    return comparisons.CustomComparison(grades, column)


def overlap(column, *cosines):
    """Levels of the cosine of two sets."""
    cosine = f"len(list_intersect({column}_l, {column}_r)) / sqrt(len({column}_l) * len({column}_r))"
    return graded(column, *(f"{cosine} >= {each}" for each in cosines))


def product(row):
    name = words(row["name"])
    return {
        "brand": name[0],
        "name": sorted({*name}),
        "codes": codes(row["name"]),
        "keys": sorted({*map(" ".join, itertools.pairwise(name)), *(code[:5] for code in codes(row["name"]))}),
        "title": "".join(name),
        "text": "".join(words(f"{row['name']} {row['description']}")),
        "price": float(row["price"]) if row["price"] else None,
    }


def product_settings():
    def contained(column, least):
        # Splink does not see a column that is named only inside a lambda.
        one_way = (
            "({0}_{2} is not null and len(list_filter(codes_{1}, lambda c: length(c) >= {3} and c in {0}_{2})) > 0)"
        )
        return " or ".join(one_way.format(column, *sides, least) for sides in ("lr", "rl"))

    shared = "list_max(list_transform(list_intersect(codes_l, codes_r), lambda c: length(c)))"
    nearest = (
        "list_max(flatten(list_transform(codes_l, lambda a: "
        "list_transform(codes_r, lambda b: jaro_winkler_similarity(a, b)))))"
    )
    return {
        "blocking_rules_to_generate_predictions": [block_on("brand"), block_on("keys", arrays_to_explode=["keys"])],
        "comparisons": [
            graded(
                "codes",
                f"{shared} >= 6",
                contained("title", 6),
                contained("text", 6),
                contained("title", 4),
                f"{nearest} >= 0.95",
                f"{nearest} >= 0.88",
                "len(codes_l) = 0 or len(codes_r) = 0",
            ),
            overlap("name", 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2),
            comparisons.ExactMatch("brand").configure(term_frequency_adjustments=True),
            graded("price", *(f"abs(price_l - price_r) <= {x} * greatest(price_l, price_r)" for x in (0.1, 0.3, 0.5))),
        ],
    }


def paper(row):
    title = words(row["title"])
    surnames = {names[-1] for each in row["authors"].split(",") if (names := words(each))}
    return {
        "title": sorted({*title}) or None,
        "start": "".join(title)[:12],
        "authors": sorted(surnames) or None,
        "venue": VENUES.get(row["venue"].strip()),
        "year": row["year"] or None,
    }


def paper_settings():
    return {
        "blocking_rules_to_generate_predictions": [
            block_on("start"),
            block_on("year", "authors", arrays_to_explode=["authors"]),
        ],
        "comparisons": [
            overlap("title", 0.999, 0.9, 0.8, 0.6, 0.4),
            overlap("authors", 0.999, 0.7, 0.4, 0.01),
            comparisons.ExactMatch("venue").configure(term_frequency_adjustments=True),
            comparisons.ExactMatch("year"),
        ],
    }


# The two libraries name the five venues differently, and Splink compares cleaned values.
VENUES = {
    name: names[0]
    for names in [
        ("SIGMOD Conference", "International Conference on Management of Data"),
        ("SIGMOD Record", "ACM SIGMOD Record"),
        ("VLDB", "Very Large Data Bases"),
        ("VLDB J.", "The VLDB Journal &mdash; The International Journal on Very Large Data Bases"),
        ("ACM Trans. Database Syst.", "ACM Transactions on Database Systems (TODS)"),
    ]
    for name in names
}
CORPORA = {"Abt-Buy": (product, product_settings), "DBLP-ACM": (paper, paper_settings)}


def scored_pairs(corpus, folder):
    cleaned, settings = CORPORA[corpus]
    ours, theirs, checked = (
        pd.read_csv(folder / f"{name}.csv", dtype=str, keep_default_na=False) for name in ("ours", "theirs", "checked")
    )
    database = DuckDBAPI(duckdb.connect(config={"threads": 1}))
    tables = [
        database.register(
            pd.DataFrame({"unique_id": row["id"], **cleaned(row)} for row in side.to_dict("records")),
            dataset_display_name=name,
        )
        for name, side in (("ours", ours), ("theirs", theirs))
    ]
    links = checked[checked["theirs"] != ""].set_axis(["unique_id_l", "unique_id_r"], axis=1)
    prior = len(links) / len(checked) / len(theirs)
    model = SettingsCreator("link_only", probability_two_random_records_match=prior, **settings())
    linker = Linker(tables, model, log_level="ERROR")
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=0)
    labels = database.register(links.assign(source_dataset_l="ours", source_dataset_r="theirs"))
    linker.training.estimate_m_from_pairwise_labels(labels)
    found = linker.inference.predict().as_duckdbpyrelation()
    return found.select(
        "unique_id_l as ours, unique_id_r as theirs, match_weight as weight, match_probability as probability"
    )


if __name__ == "__main__":
    scored_pairs(sys.argv[1], Path(sys.argv[2])).write_csv(sys.argv[3])
