"""Draw the two figures of Noh, Hamm and Lee, with a smooth transition and a sudden one.

Run it as `python benchmarks/transition_figures.py FOLDER`; docs/images holds the results.
"""

import sys
from pathlib import Path

import numpy as np
from baselines import fisher_axes, fukunaga_axes
from matplotlib.figure import Figure

from bayesproj import (
    GaussianClasses,
    best_projection,
    bhattacharyya_bound,
    perturbation_projection,
    transition,
)

ANGLES = np.linspace(-45, 135, 73)
#: The direction, in degrees, in which the variances differ. The means differ along 0°.
TILTS = (40, 80)
COLOURS = {"Fisher": "#0072b2", "Fukunaga": "#009e73", "optimum": "#d55e00"}


def unit(degrees):
    return np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def angle_of(axes):
    return (np.degrees(np.arctan2(axes[0, 1], axes[0, 0])) - ANGLES[0]) % 180 + ANGLES[0]


def problem(tilt, gap):
    excess = 0.8 * np.outer(unit(tilt), unit(tilt))
    return GaussianClasses([[gap, 0], [0, 0]], [np.eye(2) + excess, np.eye(2) - excess])


def coefficient(classes, angle):
    """The paper's J₂: the log of ∫ √(p₁ p₂) on one axis."""
    return np.log(2 * bhattacharyya_bound(classes, [unit(angle)]))


def draw_curve(panel, classes, colour):
    panel.plot(ANGLES, [coefficient(classes, angle) for angle in ANGLES], color=colour, lw=1.2)
    panel.set(xticks=range(-45, 136, 45), xlim=ANGLES[[0, -1]])
    panel.spines[["top", "right"]].set_visible(False)


def mark(panel, classes, axes, name, **style):
    angle = angle_of(axes)
    panel.plot(angle, coefficient(classes, angle), ls="", color=COLOURS[name], **style)


def best(classes):
    return best_projection(classes, 1, "bhattacharyya").components


def draw_transition(panel, tilt, found):
    for gap in np.linspace(0.4, 2.8, 9):
        classes = problem(tilt, gap)
        draw_curve(panel, classes, str(0.85 - 0.27 * gap))
        mark(panel, classes, best(classes), "optimum", marker="o", zorder=3)
    verb = "Jumps" if found.kind == "jump" else "Turns smoothly, fastest"
    panel.set_title(f"{verb} at a gap of {found.scale:.2f}")


def draw_perturbation(panel, tilt, gap):
    classes = problem(tilt, gap)
    draw_curve(panel, classes, "0.4")
    for name, plain in ("Fisher", fisher_axes), ("Fukunaga", fukunaga_axes):
        moved = perturbation_projection(classes, 1, name.lower()).components
        mark(panel, classes, plain(classes, 1), name, marker="s", ms=8, mfc="none", label=name)
        mark(panel, classes, moved, name, marker="s", ms=6, label=f"{name}, perturbed")
    mark(panel, classes, best(classes), "optimum", marker="o", ms=13, mfc="none", label="optimum")
    panel.margins(y=0.1)
    panel.set_title(f"variances differ along {tilt}°, gap {gap}", fontsize=10)


def save(figure, path):
    figure.supxlabel("angle of the axis from the gap between the means, degrees", fontsize=10)
    figure.supylabel("log Bhattacharyya coefficient", fontsize=10)
    figure.savefig(path, dpi=90)


def main(folder):
    figure = Figure(figsize=(10, 4), layout="constrained")
    for panel, tilt in zip(figure.subplots(1, 2, sharey=True), TILTS, strict=True):
        found = transition(problem(tilt, 1.0))
        print(f"{found.kind} at a gap of {found.scale:.3f} when the variances differ along {tilt}°")
        draw_transition(panel, tilt, found)
    save(figure, folder / "transition.png")

    figure = Figure(figsize=(10, 5.5), layout="constrained")
    for row, tilt in zip(figure.subplots(2, 3, sharex=True), TILTS, strict=True):
        for panel, gap in zip(row, (0.8, 1.4, 2.4), strict=True):
            draw_perturbation(panel, tilt, gap)
    figure.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    save(figure, folder / "perturbation.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
