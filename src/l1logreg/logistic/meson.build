py.install_sources(
  '__init__.py',
  'cross_validation.py',
  'fitting.py',
  'fold_paths.py',
  'interior_point.py',
  'model.py',
  'options.py',
  'problem.py',
  'remote_columns.py',
  'solver.py',
  'working_set.py',
  subdir: 'l1logreg/logistic',
)
