"""`bayesproj evaluate`."""

from bayesproj.cli.declare import command
from bayesproj.cli.options import Input, Labelling, ModelFile, Priors, Reporting
from bayesproj.cli.outcome import Outcome
from bayesproj.cli.source import open_source
from bayesproj.cli.training import check_outputs, present


@command
def evaluate(
    model_file: ModelFile, inputs: Input, labelling: Labelling, priors: Priors, reporting: Reporting
) -> None:
    """Score a saved model on labelled rows.

    The scores are held-out ones only if the model was not fitted to these rows.

    \b
    Examples:
      bayesproj evaluate model.json test.csv --label class
      bayesproj evaluate model.json B*.TIF --training checkpoints.gpkg --label class
    """
    from bayesproj.cli.priors import under_priors
    from bayesproj.cli.scoring import unknown_classes
    from bayesproj.model.file import load
    from bayesproj.validation.evaluation import confusion_of

    model, notes = under_priors(load(model_file.path), priors.text)
    source = open_source(inputs, labelling)
    check_outputs((model_file.path, *source.paths), reporting.report)
    confusion = confusion_of(model.narrowed(), source.rows(model))
    labelled = [labelling.scene.training] if labelling.scene.training else inputs.paths
    outcome = Outcome(
        model,
        source,
        lambda: source.dataset(0, model),
        confusion,
        lda=None,
        scored_on=", ".join(path.name for path in labelled),
        losses=source.losses,
        notes=notes + unknown_classes(model, confusion),
        trained=False,
    )
    present(outcome, reporting)
