#!/usr/bin/env bash
# two_ranks.sh MPIRUN PROGRAM [ARGUMENT...] runs a program on two ranks of this node, whatever its cores and its user.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
  OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
# Open MPI never frees what its components allocate.
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0
exec timeout 120 "$1" -n 2 "${@:2}"
