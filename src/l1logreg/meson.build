py.install_sources(
  '__init__.py',
  '__main__.py',
  '_builds.py',
  '_core.pyi',
  '_cpu.pyi',
  '_kernel_module.py',
  'arguments.py',
  'classifier.py',
  'cross_validation.py',
  'dask.py',
  'errors.py',
  'folds.py',
  'labels.py',
  'linear_model.py',
  'measures.py',
  'memory.py',
  'parallel.py',
  'progress.py',
  'py.typed',
  'tables.py',
  'threads.py',
  subdir: 'l1logreg',
)

py.extension_module('_cpu', '_cpu.pyx', cython_args: cython_args, install: true, subdir: 'l1logreg')

kernel_headers = include_directories('_kernels')
foreach suffix, vector_args : kernel_builds
  py.extension_module(
    '_core' + suffix, '_core.pyx',
    cython_args: cython_args + ['--module-name', 'l1logreg._core' + suffix],
    c_args: kernel_args + vector_args,
    include_directories: kernel_headers,
    dependencies: openmp,
    install: true,
    subdir: 'l1logreg',
  )
endforeach

subdir('matrix')
subdir('logistic')
subdir('cli')
subdir('svm')
subdir('nca')
subdir('io')
subdir('plot')
subdir('sklearn')
