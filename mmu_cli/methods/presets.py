"""The named methods. A preset is only a set of defaults."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "gp": {"emulator": {"kind": "gp"}, "calibrator": "modular"},
    "gpmsa": {"emulator": {"kind": "gp", "variance": 0.995}, "calibrator": "joint"},
    "sepia": {
        "emulator": {"kind": "gp", "variance": 0.995},
        "calibrator": "joint",
        "variant": "sepia",
    },
    "bmars-filter": {
        "emulator": {"kind": "bmars", "variance": 0.999},
        "calibrator": "filter",
        "discrepancy": {"kind": "none"},
    },
    "bmars": {"emulator": {"kind": "bmars", "variance": 0.999}, "calibrator": "modular"},
}


def with_defaults(entry: dict[str, Any]) -> dict[str, Any]:
    """A spec's entry laid over its preset. `discrepancy: none` is short for `{kind: none}`."""
    merged = PRESETS[entry["preset"]] | entry
    for part in entry.keys() & {"emulator", "discrepancy"}:
        given = {"kind": entry[part]} if isinstance(entry[part], str) else entry[part]
        if isinstance(given, dict):
            merged[part] = PRESETS[entry["preset"]].get(part, {}) | given
    return merged
