"""The steps of the `floss` command, whose flags are in cli.py.

`floss run` prepares a table and its grid here. ncv.py then fits them, verdicts/comparing.py
judges the scores, and report/words.py says the verdict. Last, the run is published.

    run.py              the steps in order, for one table or many
    source.py           makes a Run of a source and the flags: a table, a grid and a notebook
    grid_file.py        reads a grid file
    adapt.py            fits a general grid to a user's table
    own_code.py         finds what a grid names in the modules of --import
    destination.py      refuses a result folder in which something would be lost
    publish.py          after `nested_cv`, saves the results, the notebook and the report
    kernel.py           executes that notebook

Many tables, and `floss compare`, add these:

    folders.py          finds the tables or the runs in a folder
    many.py             checks all the tables at once, and names their folders
    compare.py          gathers finished runs
    answer.py           prints and writes their pooled answer

The rest:

    predict.py          `floss predict`
    version_1_model.py  opens a model that floss 0.1 kept
    terminal.py         shows a warning, an error or Ctrl-C as one line
    changes.py          applies a notebook's `changes` to its grid
    bundled.py          finds params/ and the notebooks, in a checkout or a wheel
"""
