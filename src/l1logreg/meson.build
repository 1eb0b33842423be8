py.install_sources(
  '__init__.py',
  '_builds.py',
  '_cpu.pyi',
  'errors.py',
  'py.typed',
  'threads.py',
  subdir: 'l1logreg',
)

py.extension_module('_cpu', '_cpu.pyx', cython_args: cython_args, install: true, subdir: 'l1logreg')

subdir('io')
