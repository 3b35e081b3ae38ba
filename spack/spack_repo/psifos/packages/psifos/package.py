import os

from spack_repo.psifos.build_systems.kernels import OLDEST_KOKKOS, KernelsPackage

from spack.package import *


class Psifos(KernelsPackage):
    """A quantum-circuit simulator for HPC nodes: the command, the C++ library and the job templates.

    For the command on GPUs, install psifos~cuda beside psifos-modules+cuda. With +cuda, this is the library
    for an application whose own Kokkos has CUDA.
    """

    variant("teuchos", default=False, description="Take options from Trilinos's parameter lists and decks")
    variant("python", default=False, description="Build the Python package")

    with default_args(type="build"):
        depends_on("cli11@2.1:")
        depends_on("eigen@3.4")
        depends_on("nlohmann-json@3.11:")
        depends_on("random123@1.14:")
        depends_on("xxhash@0.8:")
    depends_on("fmt@9:11 +pic")
    depends_on("hwloc@2.5:")
    depends_on("icu4c@67:")
    # One shared library that holds BLAS and LAPACK both, which many threads may call at once.
    depends_on("openblas +shared +locking symbol_suffix=none")

    # Trilinos builds Teuchos only for a package that needs it, and Belos is the smallest.
    depends_on("trilinos@14.4: +kokkos +belos +shared", when="+teuchos")
    depends_on("trilinos~cuda", when="+teuchos ~cuda")
    for arch in OLDEST_KOKKOS:
        depends_on(f"trilinos+cuda +wrapper cuda_arch={arch}", when=f"+teuchos +cuda cuda_arch={arch}")

    # Spack has no recipe for Stim, sinter or PyMatching. psifos.qec samples without them.
    with when("+python"):
        extends("python")
        depends_on("python@3.11:", type=("build", "link", "run"))
        depends_on("py-nanobind@2.13:3", type="build")
        depends_on("py-numpy@1.26:", type=("build", "run"))

    sanity_check_is_file = ("bin/psifos", "include/psifos/psifos.hpp")

    def cmake_args(self) -> "list[str]":
        arguments = [
            *super().cmake_args(),
            self.define("PSIFOS_LAPACK_LIBRARY", self.spec["openblas"].libs[0]),
            self.define("PSIFOS_ENABLE_EMBEDDING", True),
            self.define_from_variant("PSIFOS_ENABLE_TEUCHOS", "teuchos"),
            self.define_from_variant("PSIFOS_BUILD_PYTHON", "python"),
        ]
        if self.spec.satisfies("+teuchos"):
            arguments.append(self.define("Trilinos_ROOT", self.spec["trilinos"].prefix))
        if self.spec.satisfies("+python"):
            arguments.append(self.define("Python_EXECUTABLE", self.spec["python"].command.path))
        return arguments

    @run_after("install", when="+python")
    def install_python_package(self) -> None:
        """As a wheel has it: the sources, with the compiled parts among them."""
        package = os.path.join(python_platlib, "psifos")
        install_tree(os.path.join(self.stage.source_path, "src", "python", "psifos"), package)
        install_tree(os.path.join(self.build_directory, "python", "psifos.dist-info"), f"{package}.dist-info")
        for component in ("python", "modules"):
            cmake("--install", self.build_directory, "--prefix", package, "--component", component)

    def test_circuit(self) -> None:
        """run a circuit with the installed command"""
        self.check_bell_pair(Executable(os.path.join(self.prefix, "bin", "psifos")))
