"""`bayesproj predict` and `bayesproj transform`."""

from bayesproj.cli import printing
from bayesproj.cli.declare import command
from bayesproj.cli.describe import losses_record, print_losses, print_notes
from bayesproj.cli.options import Destination, Extras, Input, ModelFile, Priors
from bayesproj.cli.source import Source, Written, open_source
from bayesproj.runtime.files import check_output


@command
def predict(
    model_file: ModelFile, inputs: Input, destination: Destination, extras: Extras, priors: Priors
) -> None:
    """Label every row of a table, or map a scene.

    A table keeps its rows, their order and its columns, and gains the column `predicted`.

    \b
    Examples:
      bayesproj predict model.json new.csv -o predicted.csv --probabilities
      bayesproj predict model.json B*.TIF -o map.tif
    """
    from bayesproj.cli.priors import under_priors
    from bayesproj.model.file import load

    model, notes = under_priors(load(model_file.path), priors.text)
    source = _open(model_file, inputs, destination)
    _present(source.write_predictions(model, destination.path, extras), destination, notes)


@command
def transform(model_file: ModelFile, inputs: Input, destination: Destination) -> None:
    """Put a table or a scene on the model's axes.

    In a table, the columns `axis1`, `axis2`, ... take the place of the features.

    \b
    Example:
      bayesproj transform model.json samples.csv -o axes.csv
    """
    from bayesproj.model.file import load

    model = load(model_file.path)
    source = _open(model_file, inputs, destination)
    _present(source.write_axes(model, destination.path), destination)


def _open(model_file: ModelFile, inputs: Input, destination: Destination) -> Source:
    source = open_source(inputs)
    check_output(destination.path, (model_file.path, *source.paths))
    return source


def _present(written: Written, destination: Destination, notes: tuple[str, ...] = ()) -> None:
    notes += written.notes
    if destination.printing.json:
        printing.print_json(
            {
                "output": str(destination.path),
                "count": written.count,
                "unit": written.unit,
                "class_counts": written.class_counts,
                "left_empty": losses_record(written.losses),
                "notes": notes,
            }
        )
        return
    if written.class_counts:
        total = max(sum(written.class_counts.values()), 1)
        printing.table(
            ("predicted", f"{written.unit}s", "share"),
            [
                (label, f"{count:,}", printing.percent(count / total))
                for label, count in written.class_counts.items()
            ],
        )
        printing.say()
    print_losses(written.losses, "left empty")
    print_notes(notes)
    printing.say(f"Wrote {printing.counted(written.count, written.unit)} to {destination.path}")
