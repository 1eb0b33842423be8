py.install_sources(
  '__init__.py',
  'fitting.py',
  'model.py',
  'options.py',
  'problem.py',
  'solver.py',
  'working_set.py',
  subdir: 'l1logreg/logistic',
)
