# The steps that check the C library, built without Python.

# configure SOURCE FOLDER OPTION...
configure() {
  cmake -S "$1" -B "$work/$2" -G Ninja --log-level=WARNING "${@:3}"
}

compile() { cmake --build "$work/$1" -j "${JOBS:-$(nproc)}" -- --quiet; }

# c_tests FOLDER FLAGS OPTION...: builds and runs tests/embed/c.
c_tests() {
  configure tests/embed/c "$1" -DCMAKE_C_FLAGS="$2" -DCMAKE_CXX_FLAGS="$2" -DPYSHAP_WERROR=ON \
    "${@:3}"
  compile "$1"
  ctest --test-dir "$work/$1" --output-on-failure --no-tests=error --timeout 600
}

# expect_none WHAT: fails if there is any input.
expect_none() {
  local found
  found=$(cat)
  [[ -z $found ]] || { printf '%s:\n%s\n' "$1" "$found" && false; }
}

check_exports() {
  diff <(nm -D --defined-only -j "$1" | sort) \
    <(grep -oP '^PYSHAP_API .*?\Kpyshap_\w+(?=\()' "$root/csrc/include/pyshap.h" | sort)
}

# The linker keeps one copy of each inline function. If that came from a kernel built for AVX2, the
# baseline would run it too. Optimisation hides such copies, so this takes an unoptimised build.
check_kernel_symbols() {
  local folder set
  for set in $(grep -oP '^ *pyshap_add_kernels\(\K\w+' CMakeLists.txt); do
    folder=$1/CMakeFiles/pyshap_$set.dir/csrc/kernels
    [[ -d $folder || $set == baseline ]] || continue
    nm -C -A --defined-only --extern-only "$folder"/*.o |
      sed "/ [A-Za-z] pyshap::$set::/d; / DW\.ref\.__gxx_personality_v0$/d" |
      expect_none "Global symbols outside pyshap::$set"
    nm -A "$folder"/*.o | sed -n '/_GLOBAL__sub_I/p' | expect_none "Static constructors"
  done
}

# Installs the library, static and then shared, for projects that find it with find_package.
step_library() {
  use_tools
  for shared in OFF ON; do
    local prefix=$work/installed-shared-$shared
    configure . library -DCMAKE_BUILD_TYPE=None -DBUILD_SHARED_LIBS=$shared -DPYSHAP_WERROR=ON
    compile library
    rm -rf "$prefix"
    cmake --install "$work/library" --prefix "$prefix" >/dev/null
    configure docs/examples/serve_row "example-shared-$shared" -DCMAKE_PREFIX_PATH="$prefix"
    compile "example-shared-$shared"
    echo 0.5 33 | "$work/example-shared-$shared/serve_row" tests/embed/forest_v1.psf
  done
  check_exports "$prefix/lib/libpyshap.so"
  check_kernel_symbols "$work/library"
  c_tests library-tests -O1 -DUSE_INSTALLED=ON -DCMAKE_PREFIX_PATH="$prefix"
}

step_address() {
  use_tools
  c_tests address "-O1 -g1 -fsanitize=address,undefined,float-cast-overflow \
    -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS" -DBUILD_SHARED_LIBS=ON
}

step_threads() {
  use_tools
  c_tests threads "-O1 -g1 -fsanitize=thread"
}

step_tidy() {
  use_tools
  configure . tidy -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
  # One instruction set is enough: the kernels are the same source.
  python - "$work/tidy/compile_commands.json" <<'PYTHON'
import json, pathlib, sys
path = pathlib.Path(sys.argv[1])
path.write_text(json.dumps([*{c["file"]: c for c in json.loads(path.read_text())}.values()]))
PYTHON
  git ls-files 'csrc/*.cpp' | xargs -P "${JOBS:-$(nproc)}" -n 4 clang-tidy --quiet -p "$work/tidy"
}

# The next two are not part of a whole run.

step_clang() {
  use_tools
  need clang++ clang
  CC=clang CXX=clang++ c_tests clang -O2
}

step_arm() {
  use_tools
  need aarch64-linux-gnu-g++ g++-aarch64-linux-gnu
  need qemu-aarch64 qemu-user
  CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ c_tests arm -O3 -DCMAKE_SYSTEM_NAME=Linux \
    -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_EXE_LINKER_FLAGS=-static \
    -DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64
}
