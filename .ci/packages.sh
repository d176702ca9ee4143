# The steps that check what users install. They run outside the checkout.

make_dist() {
  rm -rf "$work/dist"
  uv build -q --sdist -o "$work/dist"
  # This is how pip installs an sdist, so a file missing from it fails here.
  "$work/tools/bin/pip" wheel -q --no-deps --no-cache-dir -w "$work/dist/built" \
    -C cmake.define.PYSHAP_WERROR=ON "$work"/dist/*.tar.gz
  auditwheel repair -w "$work/dist" "$work"/dist/built/*.whl
}

use_dist() {
  use_tools
  provide dist $(git ls-files pyproject.toml CMakeLists.txt csrc pyshap)
}

# enter_new_environment VERSION: an empty one, in an empty folder that lasts as long as the shell.
enter_new_environment() {
  local python
  python=$(find_python "$1")
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"
  uv venv -q --seed -p "$python"
  source .venv/bin/activate
}

# The demo with numpy alone, and then a model fitted here.
check_installed() {
  python -V
  pyshap demo >/dev/null
  uv pip install -q lightgbm
  python "$root/.ci/check_installed.py"
}

step_wheel() {
  use_dist
  abi3audit --strict --summary "$work"/dist/*-cp311-abi3-manylinux*.whl
  (
    enter_new_environment '3.1[0-9]'
    pip install -q "$work"/dist/*.whl
    check_installed
  )
  enter_new_environment 3.11
  pip install -q "$work"/dist/*.whl
  check_installed
  check_exports .venv/lib/*/site-packages/pyshap/lib/libpyshap.so
  # The examples, against this wheel. A copy, so that nothing is found in the checkout.
  uv pip install -q cmake cython pytest scikit-learn setuptools
  (cd "$root" && cp -r --parents docs/examples tests/embed/test_examples.py "$scratch")
  pytest -W error tests
}

step_git() {
  use_tools
  enter_new_environment "${PYTHON_VERSION:-3.1[0-9]}"
  pip install -q --no-cache-dir "git+file://$root@$(git -C "$root" rev-parse HEAD)"
  check_installed
}

# Not part of a whole run, since the wheel is built from the sdist.
step_sdist() {
  use_dist
  enter_new_environment "${PYTHON_VERSION:-3.1[0-9]}"
  pip install -q --no-cache-dir "$work"/dist/*.tar.gz
  check_installed
}
