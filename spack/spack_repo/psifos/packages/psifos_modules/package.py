from spack_repo.psifos.build_systems.kernels import KernelsPackage

from spack.package import *


class PsifosModules(KernelsPackage):
    """Kernel modules alone, which Psifos loads at run time: for one GPU architecture, or for the host.

    It does not depend on psifos, because the two would then have to share one Kokkos.
    """

    # Two shared Kokkos libraries of one name cannot be in one process.
    depends_on("kokkos~shared")

    sanity_check_is_dir = ("lib/psifos",)

    def cmake_args(self) -> "list[str]":
        return [*super().cmake_args(), self.define("PSIFOS_MODULE_ONLY", True)]

    def test_circuit(self) -> None:
        """run a circuit with the psifos that is loaded"""
        psifos = which("psifos")
        if not psifos:
            raise SkipTest("modules need a command to run them: load psifos")
        self.check_bell_pair(psifos)
