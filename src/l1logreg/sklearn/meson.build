py.install_sources(
  '__init__.py',
  'base.py',
  'inputs.py',
  'logistic.py',
  'logistic_cv.py',
  'svm.py',
  'nca.py',
  subdir: 'l1logreg/sklearn',
)
