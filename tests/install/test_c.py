"""A clone, the tarball and the Debian packages each give a tree that works with no source left."""

import os
import platform
import re
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from command_runner import ROOT, SHAPES, STAR, call, error, report, star_scores, unavailable

IS_FULL = os.environ.get("OARLOCK_TEST_FULL") == "1"
IS_X86 = platform.machine() == "x86_64"


def do(program, *words, **options):
    if not shutil.which(program):
        unavailable(f"needs {program}")
    return call(*words, program=program, **options)


def make(build, *words):
    do("make", "-s", *words, cwd=build, timeout=3600)


def configure(source, *options):
    build = source / "build"
    build.mkdir(exist_ok=True)
    call("--quiet", *options, program="../configure", cwd=build)
    return build


def unpack(tarball, folder):
    do("tar", "-xf", tarball, "-C", folder)
    return folder / tarball.name.removesuffix(".tar.gz")


def files_in(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if not file.is_dir()}


class Tree:
    def __init__(self, prefix, is_moved=False):
        self.prefix, self.is_moved = prefix, is_moved
        self.command = prefix / "bin/oarlock"
        [self.libdir] = [file.parent for file in prefix.rglob("liboarlock.so.0")]

    def flags(self, *words):
        path = os.environ | {"PKG_CONFIG_PATH": str(self.libdir / "pkgconfig")}
        moved = ["--define-variable=prefix=" + str(self.prefix).replace(" ", "\\ ")]
        return shlex.split(do("pkg-config", *moved * self.is_moved, *words, env=path).stdout)

    def plugins(self):
        return {one["name"]: one for one in report("devices", program=self.command)["plugins"]}

    def assert_classifies(self, folder, *options):
        done = call("run", SHAPES, "-i", STAR, "-o", folder, *options, program=self.command)
        assert not done.stderr
        assert error(np.load(folder / "output_0.npy"), star_scores()) < 1e-4


def assert_sees_a_square(program):
    scores = np.array(call(SHAPES, program=program).stdout.split(), float)
    assert (SHAPES / "labels.txt").read_text().split()[scores.argmax()] == "square"


# ---- The three builds ----


@pytest.fixture(scope="module")
def from_clone(fresh_clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("from_clone")
    source = fresh_clone().rename(folder / "my clone")
    for name in "configure", "Makefile.in":  # as an older commit would have left them
        shutil.copy("/bin/false", source / name)
        os.utime(source / name, (0, 0))
    do(source / "scripts/bootstrap")
    build = configure(source, f"--prefix={folder}/first")
    make(build, "install")
    make(build, "dist")
    tarball = Path(shutil.move(next(build.glob("*.tar.gz")), folder))
    tracked = set(do("git", "ls-files", cwd=source).stdout.splitlines())
    shutil.rmtree(source)

    shutil.copytree(folder / "first", folder / "a new home", symlinks=True)
    moved = Tree(folder / "a new home", is_moved=True)
    return SimpleNamespace(
        tree=Tree(folder / "first"), moved=moved, tarball=tarball, tracked=tracked
    )


@pytest.fixture(scope="module")
def from_tarball(from_clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("from_tarball")
    source, stage = unpack(from_clone.tarball, folder), folder / "stage"
    shipped = {name: (source / name).stat().st_mtime_ns for name in files_in(source)}
    do(source / "scripts/bootstrap")

    # Nothing of an earlier configuration may stay: neither its folders nor its list of plugins.
    make(configure(source, *["--with-onednn"] * IS_X86), "plugin_LTLIBRARIES=")
    build = configure(source, f"--prefix={folder}/second", f"--libdir={folder}/second/lib64")

    make(build, "install", f"DESTDIR={stage}")
    assert not (folder / "second").exists()
    shutil.copytree(f"{stage}/{folder}/second", folder / "second", symlinks=True)
    make(build, "uninstall", f"DESTDIR={stage}")
    make(build, "distclean")
    changed = {
        name for name in files_in(source) if (source / name).stat().st_mtime_ns != shipped.get(name)
    }
    shutil.rmtree(source)
    return SimpleNamespace(
        tree=Tree(folder / "second"),
        shipped=set(shipped),
        changed=changed,
        uninstalled=Path(f"{stage}/{folder}/second"),
    )


class Packages:
    def __init__(self, folder):
        files = (file for file in folder.glob("*.deb") if "-dbgsym_" not in file.name)
        self.files = {file.name.split("_")[0]: file for file in files}

    def field(self, package, name):
        return do("dpkg-deb", "--field", self.files[package], name).stdout.strip()

    def needs(self, *packages):
        """With all that they depend on or recommend, as apt takes both."""
        found = list(packages)
        for package in found:
            if package in self.files:
                text = ", ".join(self.field(package, name) for name in ("Depends", "Recommends"))
                found += set(re.findall(r"(?:^|[,|] )([\w.+-]+)", text)) - set(found)
        return set(found)

    def unpack(self, folder, *packages):
        for name in self.needs(*packages) & set(self.files):
            do("dpkg-deb", "--extract", self.files[name], folder)
        return Tree(folder / "usr", is_moved=True)


@pytest.fixture(scope="module")
def packages(from_clone, tmp_path_factory):
    if not shutil.which("dpkg-buildpackage"):
        unavailable("needs Debian's tools")
    folder = tmp_path_factory.mktemp("packages")
    source = unpack(from_clone.tarball, folder)
    settings = {"DEBFULLNAME": "A Test", "DEBEMAIL": "test@example.org"}
    if not IS_FULL:
        settings["DEB_BUILD_OPTIONS"] = "nocheck nostrip"
        settings["DEB_BUILD_PROFILES"] = "pkg.oarlock.noavx pkg.oarlock.noneon"
        settings["DEB_CPPFLAGS_SET"] = ""
    do(source / "scripts/debian", env=os.environ | settings, timeout=3600)
    for file in source.glob("build/debian/*.deb"):
        shutil.move(file, folder)
    shutil.rmtree(source)
    return Packages(folder)


@pytest.fixture(scope="module", params=["clone", "moved", "tarball", "debian"])
def tree(request, tmp_path_factory):
    if request.param == "debian":
        wanted = "oarlock", "liboarlock-dev", "libpaddle-capi-shared-dev"
        return request.getfixturevalue("packages").unpack(tmp_path_factory.mktemp("root"), *wanted)
    if request.param == "moved":
        return request.getfixturevalue("from_clone").moved
    return request.getfixturevalue(f"from_{request.param}").tree


# ---- Every tree ----


def test_the_command_runs_a_model_with_the_plugins_of_its_tree(tree, tmp_path):
    assert tree.plugins()["host"]["path"] == str(tree.libdir / "oarlock/host.so")
    tree.assert_classifies(tmp_path)


def test_a_program_builds_with_pkg_config(tree, tmp_path):
    flags = *tree.flags("--cflags", "--libs", "oarlock"), f"-Wl,-rpath,{tree.libdir}"
    do("cc", ROOT / "examples/classify.c", *flags, "-o", tmp_path / "classify")
    assert_sees_a_square(tmp_path / "classify")


def test_a_legacy_program_builds_with_pkg_config(tree, tmp_path):
    source = "#include <paddle/capi.h>\nint main(void) { return paddle_init(0, 0); }"
    flags = tree.flags("--cflags", "--libs", "paddle-capi")
    do("cc", "-xc", "-", *flags, "-o", tmp_path / "legacy", input=source)
    assert f"{tree.libdir}/liboarlock.so.0" in do("ldd", tmp_path / "legacy").stdout
    call(program=tmp_path / "legacy")


def configure_cmake(tree, folder, project):
    """Debian's CMake does not search lib64."""
    place = tree.libdir / "cmake" if tree.libdir.name == "lib64" else tree.prefix
    (folder / "CMakeLists.txt").write_text(project)
    return do("cmake", "-S", folder, "-B", folder, f"-DCMAKE_PREFIX_PATH={place}").stdout


def test_the_manuals_cmake_project_builds_a_program_and_a_plugin_that_conforms(tree, tmp_path):
    shutil.copy(ROOT / "examples/classify.c", tmp_path)
    shutil.copy(ROOT / "examples/plugin/dense.c", tmp_path / "mine.c")
    example = re.search("```cmake(.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL)[1]
    head = "cmake_minimum_required(VERSION 3.16)\nproject(user C)"
    configure_cmake(tree, tmp_path, head + example)
    do("cmake", "--build", tmp_path)
    assert_sees_a_square(tmp_path / "classify")
    assert "liboarlock" not in do("readelf", "-d", tmp_path / "mine.so").stdout

    log = do("ctest", "--verbose", cwd=tmp_path).stdout.replace("\\ ", " ")
    assert str(tree.command) in log and "mine.so conforms" in log
    do("cmake", "--install", tmp_path, env=os.environ | {"DESTDIR": str(tmp_path / "stage")})
    assert Path(f"{tmp_path}/stage/{tree.libdir}/oarlock/mine.so").exists()


@pytest.mark.parametrize(
    ("name", "prefix"), [("liboarlock", "oar_"), ("libpaddle_capi_shared", "(oar_)?paddle_")]
)
def test_a_library_is_versioned_and_exports_its_own_names(tree, name, prefix):
    library = tree.libdir / f"{name}.so"
    assert f"soname: [{name}.so.0]" in do("readelf", "-d", library).stdout
    names = do("nm", "-D", "--defined-only", "-j", library).stdout.split()
    assert names and all(re.match(f"{prefix}[a-z]", name) for name in names)


def test_a_plugin_exports_only_its_entry(tree):
    plugins = list(tree.libdir.glob("oarlock/*.so"))
    names = do("nm", "-D", "--defined-only", "-j", *plugins).stdout.split()
    assert names == ["oar_plugin_entry"] * len(plugins)


def test_the_manual_has_all_that_it_links_to_or_runs(tree, from_clone):
    manual = tree.prefix / "share/doc/oarlock"
    wanted = {name for name in from_clone.tracked if name.startswith(("docs/", "examples/"))}
    assert wanted - files_in(manual) == {"examples/local.mk"}
    assert os.access(manual / "examples/housing/fit", os.X_OK)
    for page in manual.rglob("*.md"):
        links = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
        assert not [link for link in links if not (page.parent / link).exists()], page


def test_the_tree_has_its_man_page_and_completion_and_no_clutter(tree):
    assert list(tree.prefix.glob("share/man/man1/oarlock.1*"))
    assert (tree.prefix / "share/bash-completion/completions/oarlock").exists()
    assert not [file for file in files_in(tree.prefix) if file.endswith((".la", ".a"))]


# ---- One way each ----


def test_cmake_takes_only_versions_that_fit(from_clone, tmp_path):
    fits = {"0.1": 1, "0.1.0 EXACT": 1, "0.1.1": 0, "0.0": 0, "0.2": 0, "1": 0, "": 1}
    fits |= {"0.0...0.3": 1, "0.0...0.1": 1, "0.0...<0.1": 0, "0.2...1": 0}
    project = "cmake_minimum_required(VERSION 3.19)\nproject(user NONE)\n" + "".join(
        f'find_package(Oarlock {wish} QUIET)\nmessage(STATUS "[{wish}] ${{Oarlock_FOUND}}")\n'
        for wish in fits
    )
    found = re.findall(r"\[(.*)\] (\d)", configure_cmake(from_clone.tree, tmp_path, project))
    assert {wish: int(answer) for wish, answer in found} == fits


def test_the_tarball_holds_the_whole_project(from_clone, from_tarball):
    assert from_clone.tracked - from_tarball.shipped == {".ci/run"}


def test_a_plugin_that_was_configured_away_is_not_missed(from_tarball):
    assert list(from_tarball.tree.plugins()) == ["host"]


def test_a_build_changes_no_source_and_distclean_leaves_nothing(from_tarball):
    assert not from_tarball.changed


def test_uninstall_leaves_only_folders_that_others_share(from_tarball):
    assert not files_in(from_tarball.uninstalled)
    left = " ".join(folder.name for folder in from_tarball.uninstalled.rglob("*"))
    assert not re.search("oarlock|paddle", left, re.IGNORECASE)


def test_a_prefix_with_a_space_is_refused_at_once(from_clone, tmp_path):
    script = unpack(from_clone.tarball, tmp_path) / "configure"
    assert "move the tree" in do(script, f"--prefix={tmp_path}/a b", cwd=tmp_path, status=1).stderr


@pytest.mark.skipif(not IS_FULL, reason="is for scripts/test --full")
def test_distcheck(from_clone, tmp_path):
    build = configure(unpack(from_clone.tarball, tmp_path))
    make(build, "distcheck", "TESTS=tests/core/suite", "DISTCHECK_CONFIGURE_FLAGS=--with-check")


PLUGIN_LIBRARIES = {"opencl": "libopencl"} | ({"cpu_onednn": "libdnnl"} if IS_X86 else {})


def package_of(plugin):
    return "oarlock-plugin-" + plugin.replace("_", "-")


def test_only_a_plugins_package_pulls_in_its_library(packages):
    core = " ".join(packages.needs(*set(packages.files) - set(map(package_of, PLUGIN_LIBRARIES))))
    assert "libjansson" in core and "libpng" in core and "libgomp" not in core
    for plugin, library in PLUGIN_LIBRARIES.items():
        assert library not in core
        assert library in packages.field(package_of(plugin), "Depends")


def test_the_builder_is_the_maintainer(packages):
    assert packages.field("oarlock", "Maintainer") == "A Test <test@example.org>"


@pytest.mark.parametrize("plugin", PLUGIN_LIBRARIES)
def test_devices_names_the_package_that_brings_a_plugin(packages, plugin, tmp_path):
    problem = packages.unpack(tmp_path, "oarlock").plugins()[plugin]["problem"]
    assert f"not installed; the package {package_of(plugin)} has it" in problem
    assert packages.unpack(tmp_path, package_of(plugin)).plugins()[plugin]["devices"]


@pytest.mark.skipif(not IS_X86, reason="oneDNN is packaged for x86")
def test_a_packaged_plugin_runs_the_model(packages, tmp_path):
    tree = packages.unpack(tmp_path, "oarlock", package_of("cpu_onednn"))
    tree.assert_classifies(tmp_path / "out", "--places", "cpu_onednn", "--strict")
