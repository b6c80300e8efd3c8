# shellcheck shell=bash
# Sets $python_bin to the programs that the Python package is built, tested and linted with.

source tools/setup.sh
python_packages=(pip numpy pandas=3.0 pyarrow-core pybind11 scikit-build-core pytest)
python_bin=$(conda_environment python python=3.13 "${python_packages[@]}" \
  mypy=1.20 pandas-stubs=3.0.0 ruff=0.16)/bin
export python_bin

# Prints the folder of programs of the oldest Python that the package is for.
oldest_python_bin() { echo "$(conda_environment python-oldest python=3.11 "${python_packages[@]}")/bin"; }
