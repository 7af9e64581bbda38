"""What is trained on a subset: the network, the SVM, or a scikit-learn estimator."""
