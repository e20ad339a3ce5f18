"""A failure as one line, in the command line's terms rather than Python's."""

import re

#: Each is anchored, so that a label or a name quoted in a message is left as it is.
_PHRASES = {
    r"^n_components=(\d+), but": r"-k asks for \1 axes, but",
    r"^(n_components|the number of features to select) must": "-k must",
    r"^n_subclasses must": "--subclasses must",
    r"^(pooling|ridge|refinement|priors) must": r"--\1 must",
    r'^(-[-\w]+ must be) "auto"': r"\1 auto",
    r"^(can't select \d+ of) n_features=(\d+)": r"\1 \2 features",
    r'Use solver="auto".*$': "Leave out --solver.",
}


def explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"out of memory. {error}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    message = str(error)
    for python, shell in _PHRASES.items():
        message = re.sub(python, shell, message)
    return message
