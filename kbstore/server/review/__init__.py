"""Review in the browser: which case a reviewer gets next, and uploaded files.

A queue is derived from the answer log and from the model as they are now. Only holds, skips and confirmations are
stored, so a case whose correction is retracted or rolled back comes up again.
"""
