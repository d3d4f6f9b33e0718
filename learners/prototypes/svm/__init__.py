"""`svm-pro`, a linear support vector machine with one prototype for each class. Start at `svm_pro.py`."""
