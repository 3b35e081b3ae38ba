# The library and Trilinos on one Kokkos. Add your application, and the packages of Trilinos that it needs.
spack:
  repos:
    psifos: $env/../../spack_repo/psifos
  specs:
    - psifos@main ~cuda +openmp +teuchos
    - trilinos@17 cxxstd=20 +openmp +belos ~mpi ~fortran ~tpetra ~amesos2 ~anasazi ~ifpack2 ~muelu ~sacado
  develop:
    psifos:
      spec: psifos@=main
      path: ../../..
  concretizer:
    unify: true
  view: true
