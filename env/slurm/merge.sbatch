#!/bin/bash
# Merges the shards in FOLDER into FOLDER/result.json: sbatch [OPTION...] merge.sbatch FOLDER [FLAG...]
# The flags are those of `psifos merge`.
#SBATCH --job-name=psifos-merge
#SBATCH --ntasks=1
#SBATCH --mem=4G
#SBATCH --time=10:00
set -euo pipefail

"${PSIFOS:-psifos}" merge --output "$1/result.json" "${@:2}" -- "$1"/shard-*.json
