"""What `FlossSVC.fit` and `FlossSVR.fit` call to minimise J. Start with fit.py.

fit.py             pairs the classes, builds K and the penalty, and picks a solver
settings.py        the options of a fit
problem.py         J, its slacks, and the ordinary SVM inside it
penalties.py       the mechanics behind the penalties of ../losses.py
units.py           a regression's target in standard units
outputs.py         a user's loss of the outputs, on NumPy arrays
starts.py          the standard SVMs from which the solvers start
mm.py              majorise-minimise, our solver for the paper's losses (the paper's is ../pso.py)
gradient.py        Newton's method, for any loss that has a gradient
own.py             hands J to a user's own solver
convex.py          the solver for the convex losses
smo.py             the ordinary SVM's dual, on which all the solvers rest
active_set.py      its step for hard problems, with dual.py and triangular.py
blocks.py          the dual again, for tables whose K is too large to hold
kernels.py         K
quiet_pyswarms.py  imports pyswarms without its logging
"""
