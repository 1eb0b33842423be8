py.install_sources(
  '__init__.py',
  'coefficients.py',
  'conversion.py',
  'entries.py',
  'in_memory.py',
  'interface.py',
  'tiled.py',
  subdir: 'l1logreg/matrix',
)
