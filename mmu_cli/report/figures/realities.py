"""The realities of a real problem's trials, drawn over its measurements."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mmu_cli.problem.space import Space
from mmu_cli.report.content import COLOURS, Plot
from mmu_cli.report.figures import marks
from mmu_cli.report.figures.canvas import GREY, label, name_panel, panels, space_as_measured
from mmu_cli.scoring.families import Resemblance


def overlay_plots(space: Space, resemblance: Resemblance) -> Iterator[Plot]:
    """For each output, a panel for each family: some of its realities, and the measurements."""
    key = {
        "measured": marks.entry(marks.MEASURED),
        "a reality": marks.entry({"color": COLOURS[0], "linewidth": 0.8}),
    }
    if len(resemblance.kept) < len(resemblance.families):
        key["one of a family that is ruled out"] = marks.entry({"color": GREY, "linewidth": 0.8})
    for overlay in resemblance.overlays:
        output, order = space.outputs[overlay.output], np.argsort(overlay.at, kind="stable")
        style: marks.Style = {"linewidth": 0.8}
        if not overlay.axis or len(space.inputs) + bool(output.index) > 1:
            style = {"linestyle": "", "marker": "_", "markersize": 7}
        kept = overlay.realities[[each.kept for each in resemblance.families]]
        values = np.concatenate([overlay.measured, kept.ravel(), [0.0]])
        margin = 0.06 * np.ptp(values) or 1.0
        figure, axes = panels(len(resemblance.families), 4, 1.5, key)
        for panel, family, realities in zip(
            axes, resemblance.families, overlay.realities, strict=True
        ):
            panel.axhline(0, **marks.GUIDE)
            colour = COLOURS[0] if family.kept else GREY
            panel.plot(overlay.at[order], realities.T[order], color=colour, alpha=0.8, **style)
            marks.dots(
                panel, overlay.measured_at, overlay.measured, marks.MEASURED | {"markersize": 2.5}
            )
            space_as_measured(panel, overlay.measured_at)
            name_panel(panel, family.name)
            panel.set_ylim(values.min() - margin, values.max() + margin)
            panel.set_xlabel(label(overlay.axis) if overlay.axis else "settings, in rising order")
        for panel in axes[::4]:
            panel.set_ylabel(label(replace(output, name="less simulator")))
        caption = (
            f"{output.name} less the simulator at its best fit, at the measured and the predicted "
            "settings. The realities agree where there are measurements, and part where there are "
            "none. The trials measure them afresh, with the noise of the real data."
        )
        yield Plot(f"Realities over the measurements: {output.name}", caption, figure)
