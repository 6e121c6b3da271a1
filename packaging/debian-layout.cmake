# Run by CPack on the staged files: Debian's zsh looks in another folder, and its manual pages are compressed.
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
execute_process(COMMAND gzip -9n ${share}/man/man1/rdmacore-triage.1 COMMAND_ERROR_IS_FATAL ANY)
