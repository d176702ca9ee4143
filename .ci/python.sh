# The steps that check the Python package in the checkout.

# The README's commands, on the oldest supported Python.
step_readme() {
  use_tools
  UV_PYTHON=$(find_python 3.11)
  export UV_PYTHON
  uv run pyshap demo
  uv run pytest
}

step_newest() {
  use_newest
  python -c 'import shap' # else the comparisons with it are skipped
  pytest -rs
}

step_cases() {
  [[ -d ../shared/cases ]] || return 0
  use_newest
  pytest -p no:cacheprovider ../shared/cases
}

# Each benchmark once, untimed.
step_bench() {
  use_newest
  pytest bench --benchmark-disable
}

step_spark() {
  use_newest
  need java default-jre-headless
  pytest -m spark
}

# Every checker runs, even after one has failed.
step_lint() {
  use_newest
  local failed=()
  check() { "$@" || failed+=("$1"); }
  check ruff check
  check ruff format --check
  check mypy
  check stubtest --mypy-config-file pyproject.toml $(ls pyshap/*.pyx | sed 's/\.pyx//; s,/,.,')
  check lint-imports --no-cache
  check cython-lint $(git ls-files '*.pyx' '*.pxd')
  check clang-format --dry-run --Werror $(git ls-files '*.[ch]' '*.[ch]pp')
  ((${#failed[@]} == 0)) || { echo "Failed: ${failed[*]}" && false; }
}
