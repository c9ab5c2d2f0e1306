# From the top of the checkout: conda env create -f environment.yml
name: floss
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - jupyterlab
  - matplotlib-base
  - nbval
  - numba
  - numpy
  - pandas>=3
  - papermill
  - pytest
  - scikit-learn
  - pip
  - pip:
      - torch==2.13.0
      - pyswarms==1.3.0
      - -e .[dev,dask,study]
