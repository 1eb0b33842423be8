py.install_sources(
  '__init__.py',
  'classic.py',
  'data.py',
  'files.py',
  'fitting.py',
  'main.py',
  'options.py',
  'plotting.py',
  'predicting.py',
  'reports.py',
  'running.py',
  'svm_programs.py',
  'thresholding.py',
  subdir: 'l1logreg/cli',
)

py.install_sources(
  'commands/__init__.py',
  'commands/convert.py',
  'commands/nca.py',
  'commands/path.py',
  'commands/predict.py',
  'commands/train.py',
  subdir: 'l1logreg/cli/commands',
)
