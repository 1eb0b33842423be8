py.install_sources(
  '__init__.py',
  '_formatter.pyi',
  '_tokenizer.pyi',
  'column_sort.py',
  'dataset.py',
  'dataset_conversion.py',
  'dataset_folder.py',
  'faults.py',
  'files.py',
  'growing.py',
  'label_encoding.py',
  'limits.py',
  'logistic_file.py',
  'matrix_market.py',
  'matrix_market_header.py',
  'matrix_market_writer.py',
  'model_file.py',
  'model_metadata.py',
  'nca_file.py',
  'output.py',
  'pipeline.py',
  'source.py',
  'svm_file.py',
  'svmlight.py',
  'svmlight_writer.py',
  'writable.py',
  'writing.py',
  subdir: 'l1logreg/io',
)

# The tokenizer's cursor stays in registers only if every small function around it is inlined.
inlining = cc.has_function_attribute('always_inline') ? ['-DCYTHON_INLINE=inline __attribute__((always_inline))'] : []

foreach name : ['_formatter', '_tokenizer']
  py.extension_module(
    name, name + '.pyx',
    cython_args: cython_args,
    cpp_args: inlining,
    override_options: ['cython_language=cpp'],
    install: true,
    subdir: 'l1logreg/io',
  )
endforeach
