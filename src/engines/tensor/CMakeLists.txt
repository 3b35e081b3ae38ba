psifos_add_subfolders()
