project(
  'l1logreg', 'c', 'cpp', 'cython',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=gnu11', 'cpp_std=c++17'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')
openmp = dependency('openmp', required: get_option('openmp'))

parses_doubles = '#include <charconv>\nvoid f(const char *text, double &x) { std::from_chars(text, text, x); }'
if not meson.get_compiler('cpp').compiles(parses_doubles, name: 'floating-point from_chars')
  error('The C++ library lacks floating-point std::from_chars. Build with libstdc++ 11 or later.')
endif

checked = get_option('boundscheck') ? 'True' : 'False'
cython_args = [
  '-X', 'boundscheck=' + checked, '-X', 'initializedcheck=' + checked,
  '-X', 'wraparound=False', '-X', 'cdivision=True',
]

# These let loops vectorize and, unlike -ffast-math, change no result.
kernel_args = cc.get_supported_arguments('-fno-math-errno', '-fno-trapping-math', '-Wno-psabi')

# A module of vector kernels is compiled once for each entry; `_builds.py` picks one at import.
kernel_builds = {'': []}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mbmi', '-mbmi2', '-mpopcnt']
  avx512 = avx2 + ['-mavx512f', '-mavx512dq', '-mavx512vl', '-mavx512bw', '-mprefer-vector-width=512']
  foreach name, flags : {'avx2': avx2, 'avx512': avx512}
    if name in get_option('vector_builds') and cc.has_multi_arguments(flags)
      kernel_builds += {'_' + name: flags}
    endif
  endforeach
endif

subdir('src/l1logreg')
