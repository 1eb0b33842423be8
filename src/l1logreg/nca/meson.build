py.install_sources(
  '__init__.py',
  '_pairs.pyi',
  'cross_validation.py',
  'descent.py',
  'fitting.py',
  'lbfgs.py',
  'model.py',
  'neighbours.py',
  'options.py',
  'problem.py',
  'stochastic.py',
  subdir: 'l1logreg/nca',
)

foreach suffix, vector_args : kernel_builds
  py.extension_module(
    '_pairs' + suffix, '_pairs.pyx',
    cython_args: cython_args + ['--module-name', 'l1logreg.nca._pairs' + suffix],
    c_args: kernel_args + vector_args,
    include_directories: kernel_headers,
    dependencies: openmp,
    install: true,
    subdir: 'l1logreg/nca',
  )
endforeach
