py.install_sources(
  '__init__.py',
  'coefficients.py',
  'conversion.py',
  'entries.py',
  'in_memory.py',
  'interface.py',
  'lazy.py',
  'meeting.py',
  'on_cluster.py',
  'row_blocks.py',
  'tiled.py',
  subdir: 'l1logreg/matrix',
)
