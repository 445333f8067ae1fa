#!/usr/bin/env bats
# tests/layout, on a copy of the tree that breaks one rule at a time.

load ../lib/helpers

TOP=$BATS_TEST_DIRNAME/../../..

# refuses FILE LINE MESSAGE: with that line at the end of that file in src/.
refuses() {
	rm -rf copy && mkdir copy && cp -r "$TOP/src" "$TOP/docs" copy
	mkdir -p "copy/src/${1%/*}"
	echo "$2" >>"copy/src/$1"
	run "$TOP/tests/layout" copy
	assert_error "$3"
}

@test "the tree passes, and each broken rule is named" {
	run "$TOP/tests/layout" "$TOP"
	assert_success

	refuses container/launch.c '#include "sandbox/sandbox.h"' 'not in an earlier row'
	refuses cgroup/plan.c '#include "ns/idmap.h"' 'not in an earlier row'
	refuses utils/all.c '' 'no row for utils/'
	refuses base/error.h '#include "base/mem.h"' 'in a circle'
	refuses cli/kill.c '#include "container/container.h"' 'go through api/'
	refuses proxy/flow.c '#include <gnutls/gnutls.h>' 'only src/http may use'
	refuses proxy/flow.c 'pid_t pid = fork();' 'use helper_spawn'
	refuses hooks/hooks.c 'int ready = poll(fds, 2, -1);' 'use base/loop.h'
	refuses api/state.c 'puts("done");' 'only cli/ prints'
	refuses container/init.c 'bool asks = record->sandbox;' 'or an attachment'
}
