py.install_sources(
  '__init__.py',
  'coefficients.py',
  'conversion.py',
  'in_memory.py',
  'interface.py',
  subdir: 'l1logreg/matrix',
)
