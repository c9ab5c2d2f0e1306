# From the top of the checkout: conda env create -f environment.yml
name: floss
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - filelock>=3.25
  - jupyterlab
  - matplotlib-base>=3.9
  - nbval
  - numba>=0.60
  - numpy>=2.0
  - pandas>=2.2.2
  - papermill>=2.6
  - pytest
  - ruamel.yaml>=0.18.6
  - scikit-learn>=1.6
  - pip
  - pip:
      - torch==2.13.0
      - -e .[dev,dask,study]
