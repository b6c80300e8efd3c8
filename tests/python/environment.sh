# shellcheck shell=bash
# Sets $python_bin to the programs that the Python package is built, tested and linted with.

source tools/setup.sh
python_bin=$(conda_environment python python=3.13 pip numpy pandas=3.0 pyarrow-core pybind11 \
  scikit-build-core pytest mypy=1.20 pandas-stubs=3.0.0 ruff=0.16)/bin
export python_bin
