"""Conclusions in plain words, and the HTML reports that give their evidence.

`content` has what a page is made of, `study_page` and `trials_page` say what each report holds,
and `page` writes one. Only `figures`, and the modules that end in `page`, import matplotlib.
"""
