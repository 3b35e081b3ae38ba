# Copies the object INPUT to OUTPUT with its code made local, and SUFFIX added to the name of its entry point.
#
# A linker keeps one copy of each inline function. Of objects built for several instruction sets, it might keep the
# AVX-512 copy for everybody, the application included. Kokkos's variables must be shared, so they stay global.

execute_process(COMMAND "${NM}" --defined-only --format=sysv "${INPUT}"
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\n_Z(GV)?Z?NK?6Kokkos[^ |]* *\\|[^|]*\\|[^|]*\\| *(OBJECT|TLS)" shared "${symbols}")
list(TRANSFORM shared REPLACE "^\n([^ |]*).*" "--keep-global-symbol=\\1")

# Static initialisers would run as the program starts, on any CPU. linked.cpp calls those of wide code instead.
set(deferred "")
if(SUFFIX MATCHES "^avx" AND symbols MATCHES "\n(_GLOBAL__sub_I_[^ |]*)")
  set(initialize psifos_kernels_initialize_${SUFFIX})
  set(deferred --remove-section=.init_array --redefine-sym ${CMAKE_MATCH_1}=${initialize})
endif()

set(entry psifos_kernels_entry)
execute_process(COMMAND "${OBJCOPY}" --remove-section=.group --redefine-sym ${entry}=${entry}_${SUFFIX}
                        --keep-global-symbol=${entry}_${SUFFIX} ${shared} ${deferred} "${INPUT}" "${OUTPUT}"
                COMMAND_ERROR_IS_FATAL ANY)
if(deferred)
  execute_process(COMMAND "${OBJCOPY}" --globalize-symbol=${initialize} "${OUTPUT}" COMMAND_ERROR_IS_FATAL ANY)
endif()
