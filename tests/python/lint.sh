#!/usr/bin/env bash
# Runs ruff on all Python, and mypy on all but the tests.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/python/environment.sh

git ls-files -z '*.py' '*.pyi' | xargs -0 "$python_bin/ruff" check
git ls-files -z '*.py' '*.pyi' | xargs -0 "$python_bin/ruff" format --diff
git ls-files -z '*.py' '*.pyi' ':!tests' | xargs -0 "$python_bin/mypy"
