"""FIND3's way of naming a room, rebuilt with today's scikit-learn. It is not FIND3's own code or server.

Ten classifiers learn from 7 tenths of at most 1,000 scans, with 0 for what was not heard. Each one's vote for
a room is weighted by its informedness about that room on the other scans. FIND3 skips any that fails to fit.
"""

import warnings
from contextlib import suppress

import numpy as np
from scipy.special import softmax
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

MOST_SCANS = 1000
UNSEEN_LEVEL = 0.005


class HistogramBayes:
    """Each heard level's frequency in a room, against its frequency in all the others."""

    def fit(self, dbm, rooms):
        counts = np.zeros((rooms.max() + 1, dbm.shape[1], 128))
        np.add.at(counts, (rooms[:, None], np.arange(dbm.shape[1]), -dbm.astype(int)), dbm != 0)
        here, elsewhere = (
            np.where(each, each / np.maximum(each.sum(axis=2, keepdims=True), 1), UNSEEN_LEVEL)
            for each in (counts, counts.sum(axis=0) - counts)
        )
        self.log = np.log(here / (here + (len(counts) - 1) * elsewhere))
        return self

    def predict_proba(self, dbm):
        terms = self.log[:, np.arange(dbm.shape[1]), -dbm.astype(int)] * (dbm != 0)
        return softmax(terms.sum(axis=2).T, axis=1)


def classifiers():
    return [
        KNeighborsClassifier(3),
        SVC(kernel="linear", C=0.025, probability=True, random_state=0),
        SVC(gamma=2, probability=True, random_state=0),
        DecisionTreeClassifier(max_depth=5, random_state=0),
        RandomForestClassifier(10, max_depth=5, max_features=1, random_state=0),
        MLPClassifier(alpha=1, random_state=0),
        AdaBoostClassifier(random_state=0),
        GaussianNB(),
        QuadraticDiscriminantAnalysis(),
        HistogramBayes(),
    ]


class Find3:
    def __init__(self, train):
        train = train[np.random.default_rng(0).permutation(len(train))[:MOST_SCANS]]
        names, counts = np.unique(train.room, return_counts=True)
        train = train[np.isin(train.room, names[counts > 1])]
        self.transmitters = train.readings.heard_transmitters()
        self.names, rooms = np.unique(train.room, return_inverse=True)
        taught, dbm = np.zeros(len(train), dtype=bool), self.table(train)
        for room in range(len(self.names)):
            rows = np.flatnonzero(rooms == room)
            taught[rows[: len(rows) // 2 if len(rows) < 10 else len(rows) * 7 // 10]] = True
        truth, self.voters = np.eye(len(self.names))[rooms[~taught]], []
        for classifier in classifiers():
            with warnings.catch_warnings(action="ignore"), suppress(ValueError):
                guesses = (
                    classifier.fit(dbm[taught], rooms[taught]).predict_proba(dbm[~taught]).argmax(axis=1)
                )
                said = np.eye(len(self.names))[guesses]
                informedness = np.average(said, 0, truth) - np.average(said, 0, 1 - truth)
                self.voters.append((classifier, np.maximum(informedness, 0)))

    def table(self, scans):
        return scans.readings.restrict(self.transmitters).to_dense(0).astype(float)

    def predict(self, scans):
        dbm = self.table(scans)
        votes = sum(np.nan_to_num(each.predict_proba(dbm)) * weights for each, weights in self.voters)
        return self.names[votes.argmax(axis=1)]
