"""scikit-learn's counterparts of our jobs, each at its fastest setting."""

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.pipeline import make_pipeline


def lda(k=None):
    return LinearDiscriminantAnalysis(solver="eigen", n_components=k)


def lda_then_qda(X, y, k):
    """Fitted, on as many of k axes as LDA can give."""
    k = min(k, X.shape[1], int(y.max()))
    return make_pipeline(lda(k), QuadraticDiscriminantAnalysis()).fit(X, y)
