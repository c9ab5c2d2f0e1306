"""One run, whether the command, a notebook or the suite asks for it. ncv.py does the fitting.

prepare.py      from a source and the flags to a table and its grid
grid_file.py    reads a grid file
changes.py      changes some settings of a grid
adapt.py        fits a general grid to a user's table
own_code.py     finds what a grid names in the modules of --import
final.py        fits the model to keep
saving.py       checks a result folder, and saves to it
bundled.py      finds params/ and the notebooks, in a checkout or a wheel
"""
