"""SVM-PRO and its parts."""
