#!/bin/bash
# shellcheck source=tests/cli/common.sh
source "$(dirname "$0")/common.sh"

# Checks a tree whose only file is $1, holding $2.
check_tree_with() {
	rm -rf tree
	mkdir -p tree/{base,dump,symbols,analyzers,capture,cli} "tree/${1%/*}"
	echo "$2" >"tree/$1"
	outcome "$root/scripts/check-layers" tree
}

expect 'the product keeps the order' "$(outcome "$root/scripts/check-layers")" '0 '
expect 'an earlier folder may be included' "$(check_tree_with dump/a.c '#include "base/list.h"')" '0 '
expect 'a later folder may not' "$(check_tree_with dump/arch/a.c '#include "cli/help.h"')" \
	'[1-9]* dump/arch/a.c:1: dump/ may not include cli/help.h'
expect 'nor a later analyzer' "$(check_tree_with analyzers/heap/a.h '# include <analyzers/rules/report.h>')" \
	'[1-9]* *may not include*'
expect 'nor by a relative path' "$(check_tree_with base/a.c '#include "base/../cli/help.h"')" '[1-9]* *not a path*'
expect 'nor the fixtures' "$(check_tree_with cli/a.c '#include "fixtures/truth.h"')" '[1-9]* *not a path*'
expect 'a new analyzer needs a place' "$(check_tree_with analyzers/new/a.c 'int a;')" '[1-9]* *has no place*'
