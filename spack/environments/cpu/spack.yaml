# The command and the library, for CPUs. Add +python for the Python package.
spack:
  repos:
    psifos: $env/../../spack_repo/psifos
  specs:
    - psifos@main ~cuda +openmp
  develop:
    psifos:
      spec: psifos@=main
      path: ../../..
  packages:
    all:
      # The modules choose AVX2 or AVX-512 at run time, so one build serves old nodes and new.
      target: [x86_64]
  concretizer:
    unify: true
  view: true
