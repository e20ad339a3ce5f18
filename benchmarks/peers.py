"""scikit-learn's counterparts of our jobs, each at its fastest setting."""

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.pipeline import make_pipeline


def lda(k=None):
    return LinearDiscriminantAnalysis(solver="eigen", n_components=k)


def fastest_fits(X, y):
    """The fits that compute class statistics. The default SVD solvers are slower on tall data."""
    return {
        "LDA, eigen": lambda: lda().fit(X, y),
        "LDA, lsqr": lambda: LinearDiscriminantAnalysis(solver="lsqr").fit(X, y),
        "QDA, eigen": lambda: QuadraticDiscriminantAnalysis(solver="eigen").fit(X, y),
    }


def lda_then_qda(X, y, k):
    """Fitted, on as many of k axes as LDA can give."""
    k = min(k, X.shape[1], int(y.max()))
    return make_pipeline(lda(k), QuadraticDiscriminantAnalysis()).fit(X, y)
