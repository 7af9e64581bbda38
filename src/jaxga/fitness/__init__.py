"""Jobs in, scores out: networks, scikit-learn estimators, metrics and the score store."""
