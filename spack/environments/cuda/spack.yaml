# One command for A100 nodes, H100 nodes, and nodes without a GPU or a driver.
spack:
  repos:
    psifos: $env/../../spack_repo/psifos
  specs:
    - psifos@main ~cuda +openmp
    # CUDA 12 runs on drivers from 525, and CUDA 13 would need 580.
    - psifos-modules@main ~openmp +cuda cuda_arch=80 ^cuda@12
    - psifos-modules@main ~openmp +cuda cuda_arch=90 ^cuda@12
  develop:
    psifos:
      spec: psifos@=main
      path: ../../..
    psifos-modules:
      spec: psifos-modules@=main
      path: ../../..
  packages:
    all:
      # The modules choose AVX2 or AVX-512 at run time, so one build serves old nodes and new.
      target: [x86_64]
  # Each of the three has a Kokkos of its own.
  concretizer:
    unify: false
  view:
    default:
      root: .spack-env/view
      link: roots
      projections:
        psifos-modules: "modules/{hash:7}"
