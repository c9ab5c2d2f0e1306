"""The steps of the `floss` command, whose flags are in cli.py. runs/ does the work of each run.

run.py              `floss run`: the steps in order, for one table or many
ready_notebook.py   the notebook that it leaves in a result folder
folders.py          finds the tables or the runs in a folder
many.py             checks all the tables at once, and names their folders
compare.py          `floss compare`: gathers finished runs
answer.py           prints and writes their pooled answer
predict.py          `floss predict`
version_1_model.py  opens a model that floss 0.1 kept
terminal.py         shows a warning, an error or Ctrl-C as one line
"""
