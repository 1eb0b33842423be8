py.install_sources(
  '__init__.py',
  '_kernels.pyi',
  'certificate.py',
  'damping.py',
  'descent.py',
  'fitting.py',
  'model.py',
  'newton.py',
  'newton_system.py',
  'offsets.py',
  'problem.py',
  'products.py',
  'rows.py',
  'solver.py',
  subdir: 'l1logreg/svm',
)

foreach suffix, vector_args : kernel_builds
  py.extension_module(
    '_kernels' + suffix, '_kernels.pyx',
    cython_args: cython_args + ['--module-name', 'l1logreg.svm._kernels' + suffix],
    c_args: kernel_args + vector_args,
    include_directories: kernel_headers,
    install: true,
    subdir: 'l1logreg/svm',
  )
endforeach
