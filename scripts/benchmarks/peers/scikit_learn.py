"""Ten repeats of stratified 10-fold cross-validation of an unpenalised logistic regression."""

import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold

study = pd.read_csv(sys.argv[1])
ill, values, scores = study.pop("ill").to_numpy(), study.to_numpy(), []
for learned, held in RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=1).split(values, ill):
    model = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(values[learned], ill[learned])
    risk = model.predict_proba(values[held])[:, 1]
    scores.append((roc_auc_score(ill[held], risk), brier_score_loss(ill[held], risk)))
print(*np.mean(scores, 0))
