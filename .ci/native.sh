# The steps that check the C library, built without Python.

# configure SOURCE FOLDER OPTION...
configure() {
  cmake -S "$1" -B "$work/$2" -G Ninja --log-level=WARNING -DPYSHAP_WERROR=ON "${@:3}"
}

step_tidy() {
  use_tools
  configure . tidy -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
  git ls-files 'csrc/*.cpp' | xargs -P "$(nproc)" -n 4 clang-tidy --quiet -p "$work/tidy"
}
