"""`bayesproj evaluate`."""

from bayesproj.cli.declare import command
from bayesproj.cli.options import Input, Labelling, ModelFile, Priors, Reporting


@command
def evaluate(
    model_file: ModelFile, inputs: Input, labelling: Labelling, priors: Priors, reporting: Reporting
) -> None:
    """Score a saved model on labelled rows."""
