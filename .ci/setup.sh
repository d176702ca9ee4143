# Tools and environments for the steps. Each is made on first use, and again when it is stale.

unset PYTHONPATH VIRTUAL_ENV
export UV_PYTHON_DOWNLOADS=never UV_NO_PROGRESS=1 PIP_DISABLE_PIP_VERSION_CHECK=1

# The newest interpreter whose version matches the pattern, under pyenv or on the PATH.
find_python() {
  local candidate
  for candidate in $(ls -d "${PYENV_ROOT:-$HOME/.pyenv}"/versions/$1.*/bin/python 2>/dev/null | sort -rV) \
    $(compgen -c python3. | grep -x "python$1" | sort -rV); do
    "$candidate" -c 'import sys; print(sys.executable)' 2>/dev/null && return
  done
  echo "No Python $1 found. Install it." >&2
  return 1
}

# Runs make_NAME unless build/ci/NAME is newer than all the given files; then puts it on the PATH.
provide() {
  local name=$1 stamp=$work/$1/ready
  shift
  (
    flock 9
    if [[ ! -e $stamp || -n $(find "$@" -type f -newer "$stamp") ]]; then
      "make_$name"
      touch "$stamp"
    fi
  ) 9>"$work/$name.lock"
  PATH=$work/$name/bin:$PATH
}

make_tools() {
  python3 -m venv "$work/tools"
  "$work/tools/bin/pip" install -q --upgrade pip uv
  "$work/tools/bin/uv" pip install -q -p "$work/tools" --group build --group lint
}

use_tools() { provide tools pyproject.toml; }

# The newest Python that all the model libraries and shap support, set up as the README's pip form.
make_newest() {
  local python
  python=$(find_python 3.12)
  uv venv -q --seed --allow-existing -p "$python" "$work/newest"
  # uv only fetches the requirements ahead, many times faster than pip.
  uv pip install -q -p "$work/newest" -r pyproject.toml --extra test \
    --group bench --group lint --group spark shap
  "$work/newest/bin/pip" install -q -e ".[test]"
}

use_newest() {
  use_tools
  provide newest pyproject.toml CMakeLists.txt csrc pyshap/*.pyx pyshap/*.pxd
}

# need COMMAND PACKAGE...: installs the Debian packages if the command is missing.
need() {
  command -v "$1" >/dev/null && return
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${@:2}"
}
