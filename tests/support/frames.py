"""Frames of small tables, for tests of the stages that pass over all pairs."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from linkqa.core.pairs import IDENTITY
from linkqa.frame.build import open_builder
from linkqa.frame.model import DRAW_VERSION, Frame
from linkqa.study.model import Study
from tests.support.truth import is_match

IDS = ["unique_id_l", "unique_id_r"]


@dataclass(frozen=True)
class Built:
    study: Study
    frame: Frame
    folder: Path

    def read(self, name):
        table = pd.read_parquet(self.folder / f"{name}.parquet")
        return table.sort_values(["id_l", "id_r"], ignore_index=True) if name == "links" else table

    @property
    def drawn(self):
        return self.read("reserve")[["unit", "id_l", "id_r"]].to_numpy().tolist()

    def sizes(self, side):
        return {each.label: each.population for each in self.frame.strata if each.side == side}


def scored_pairs(persons=60, candidates=4, *, seed=0):
    """Ids with leading zeros, tied weights, and a sex that is sometimes missing."""
    rng = np.random.default_rng(seed)
    left = np.repeat(np.arange(persons), candidates)
    shift = np.tile(np.arange(candidates), persons)
    right = (left + shift) % persons
    weight = np.round(np.where(shift == 0, 6, -5) + rng.normal(0, 4, len(left)), 1)
    sex = rng.choice(["F", "M", None], persons, p=[0.45, 0.45, 0.1])
    return pd.DataFrame(
        {
            "match_weight": weight,
            "match_probability": 1 / (1 + 2.0**-weight),
            "unique_id_l": [f"{number:05d}" for number in left],
            "unique_id_r": [f"{number:05d}" for number in right + 5000],
            "sex_l": sex[left],
            "sex_r": sex[right],
            "gamma_sex": (sex[left] == sex[right]).astype(int),
            "match_key": (shift % 2).astype(str),
        }
    )


def links_of(pairs):
    return pairs.loc[pairs["match_weight"] >= 0, IDS]


def make_study(folder, inputs, **settings):
    """An input given as a DataFrame is saved as Parquet."""
    folder.mkdir(parents=True, exist_ok=True)
    named = dict(inputs)
    for role, value in inputs.items():
        if isinstance(value, pd.DataFrame):
            named[role] = folder / f"{role}.parquet"
            value.to_parquet(named[role], index=False)
    settings = {"name": "test", "release": "1", "inputs": named} | settings
    return Study.model_validate(settings, context={"folder": folder})


def build(
    folder, inputs, *, seed=1, depth=10_000, prior=None, draw_version=DRAW_VERSION, **settings
):
    study = make_study(folder, inputs, **settings)
    out = folder / f"frame-{len(list(folder.glob('frame-*')))}"
    frame = build_frame(
        study,
        folder / "scratch",
        out,
        seed=seed,
        depth=depth,
        prior=prior,
        draw_version=draw_version,
    )
    return Built(study, frame, out)


@contextmanager
def after_cut_off(study, scratch):
    """A builder that is ready to stratify."""
    with open_builder(study, scratch) as builder:
        builder.ingest()
        builder.validate()
        builder.cut_off()
        yield builder


def true_errors_of(study, truth, scratch):
    with after_cut_off(study, scratch) as builder:
        builder.stratify(1)
        return builder.true_errors(truth)


def build_frame(study, scratch, out, *, seed, depth, prior=None, **rules):
    """Run every stage of the builder, and draw only the pairs."""
    with open_builder(study, scratch, **rules) as builder:
        builder.ingest()
        builder.validate()
        builder.cut_off()
        builder.stratify(seed, prior)
        return builder.draw(out, depth=depth, link_rates=False)


def label_every_pair(builder, truth):
    """Every pair of a stratified builder, with whether the truth shows an `error`."""
    frame = builder.draw(None, depth=10**9, link_rates=False)
    pairs = frame.reserve().sort_values(["stratum", *IDENTITY], ignore_index=True)
    matches = is_match(builder.study, truth, pairs, frame, frame.folder)
    return pairs.assign(error=matches != (pairs["side"] == "link"))
