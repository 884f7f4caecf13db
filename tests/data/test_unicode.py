"""Text that looks the same in a table and in the spec is the same."""

from pathlib import Path
from unicodedata import normalize

from mmu_cli.stages.generate_experiments import make_experiments


def test_split_accents_and_either_micro_sign_match(spec_of):
    table = "céréale,épaisseur (\N{GREEK SMALL LETTER MU}m),épaisseur_sd\nblé,2,0.5\n"
    Path("train.csv").write_text(normalize("NFD", table), encoding="utf-8")
    spec = spec_of(
        {"train": {"table": "train.csv"}},
        None,
        inputs={"céréale": {"levels": ["orge", "blé"]}},
        outputs={"épaisseur": {"unit": "\N{MICRO SIGN}m"}},
    )
    seen = make_experiments(spec)[0].observations
    assert (seen.x.item(), seen.value.item(), seen.sd.item()) == (1, 2, 0.5)
