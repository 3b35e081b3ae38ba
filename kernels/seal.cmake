# Copies the object INPUT to OUTPUT with its code made local, and SUFFIX added to the name of its entry point.
#
# A linker keeps one copy of each inline function. Of objects built for several instruction sets, it might keep the
# AVX-512 copy for everybody, the application included. Kokkos's variables must be shared, so they stay global.

execute_process(COMMAND "${NM}" --defined-only --extern-only --format=sysv "${INPUT}"
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\n_Z(GV)?Z?NK?6Kokkos[^ |]* *\\|[^|]*\\|[^|]*\\| *(OBJECT|TLS)" shared "${symbols}")
list(TRANSFORM shared REPLACE "^\n([^ |]*).*" "--keep-global-symbol=\\1")

set(entry psifos_kernels_entry)
execute_process(COMMAND "${OBJCOPY}" --remove-section=.group --redefine-sym ${entry}=${entry}_${SUFFIX}
                        --keep-global-symbol=${entry}_${SUFFIX} ${shared} "${INPUT}" "${OUTPUT}"
                COMMAND_ERROR_IS_FATAL ANY)
