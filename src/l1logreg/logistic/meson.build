py.install_sources(
  '__init__.py',
  'model.py',
  subdir: 'l1logreg/logistic',
)
