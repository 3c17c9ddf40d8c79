"""Trains scikit-learn's models. The peer's Python runs this file, so it imports none of ours.

    naive-bayes VARIANT TRAIN TEXTS    prints a label for each text
    kmeans ROWS START                  prints the centroids
    regression ROWS                    prints the intercept and the coefficients

Rows are CSV with a header. Those of a regression end with the target and the weight.
"""

import sys
from pathlib import Path

import numpy as np


def naive_bayes(variant: str, train: str, texts: str) -> None:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import BernoulliNB, MultinomialNB

    labels, documents = zip(*(line.split("\t", 1) for line in _lines(train)), strict=True)
    counter = CountVectorizer(analyzer=str.split)
    model = BernoulliNB() if variant == "bernoulli" else MultinomialNB()
    model.fit(counter.fit_transform(documents), labels)
    print(*model.predict(counter.transform(_lines(texts))), sep="\n")


def kmeans(rows: str, start: str) -> None:
    from sklearn.cluster import KMeans

    centroids = _numbers(start)
    model = KMeans(len(centroids), init=centroids, n_init=1, max_iter=1000, tol=0)
    np.savetxt(sys.stdout, model.fit(_numbers(rows)).cluster_centers_)


def regression(rows: str) -> None:
    from sklearn.linear_model import LinearRegression

    values = _numbers(rows)
    model = LinearRegression().fit(values[:, :-2], values[:, -2], sample_weight=values[:, -1])
    np.savetxt(sys.stdout, [model.intercept_, *model.coef_])


def _lines(path: str) -> list[str]:
    return Path(path).read_text("utf-8").split("\n")[:-1]


def _numbers(path: str) -> np.ndarray:
    return np.loadtxt(path, delimiter=",", skiprows=1)


if __name__ == "__main__":
    learners = {"naive-bayes": naive_bayes, "kmeans": kmeans, "regression": regression}
    learners[sys.argv[1]](*sys.argv[2:])
