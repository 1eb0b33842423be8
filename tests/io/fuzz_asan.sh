#!/bin/sh
# Build a copy of the package under AddressSanitizer and fuzz it. Arguments go to fuzz.py. Needs GCC,
# and a Python (python, or $PYTHON) that has the project's build and run-time requirements.
set -eu
cd "$(dirname "$0")/../.."
python=${PYTHON:-python}
folder=build/asan
"$python" -m pip install -q --upgrade --no-build-isolation --no-deps --target $folder/site . \
    -Cbuild-dir=$folder/objects -Csetup-args=-Db_sanitize=address -Csetup-args=-Db_lundef=false \
    -Csetup-args=-Doptimization=1 -Csetup-args=-Dvector_builds=
# -S keeps an editable install from taking the sanitized copy's place.
packages=$("$python" -c "import os, sys; print(os.pathsep.join(filter(None, sys.path)))")
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc PYTHONPATH="$folder/site:$packages" \
    "$python" -S tests/io/fuzz.py "$@"
