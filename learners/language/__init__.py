"""Analysing a sentence: its language, its lemmas and concepts, and the values in it, such as dates and names.

The terms are those of Winiwarter and Kambayashi (1997). A word's *deep form* is its lemma, or the concept that the
interface file's lexicon gives it. An *unknown value* is a number, date, quotation or name. Deep forms and the types of
the values are the learners' features. What `kb ask` then does with a sentence is in `kbstore.ask`.
"""
