#!/usr/bin/env bats
# diff: --patch, --stat, paths, and a project's summary.
# shellcheck disable=SC2016,SC2154 # scripts for another shell; bats sets stderr
# bats file_tags=host-only

load lib/helpers
load lib/sandbox
load lib/workspace
load lib/project

LACKS='runa: not in the patch:'

# files DIR: what a patch can say of it.
files() (
	cd "$1" || exit
	{
		find . -name .git -prune -o -type l -printf '%p -> %l\n' -o -type f -printf '%p %m\n'
		find . -name .git -prune -o -type f -exec cksum {} +
	} | sort
)

# assert_applies [PATH...]: git takes job's patch, in a repository and outside, in copies of WS.
# Leaves the patch in $MINE/patch and the notes in $output.
assert_applies() {
	output=$(call diff --patch job "$@" 2>&1 >"$MINE/patch") || fail "$output" || return
	mapfile -t lines <<<"$output"
	for copy in plain repository; do
		cp -R --preserve=mode "$WS" "$MINE/$copy"
		if [[ $copy == repository ]]; then git init -q "$MINE/$copy"; fi
		GIT_CEILING_DIRECTORIES=$MINE git -C "$MINE/$copy" apply --whitespace=nowarn "$MINE/patch"
	done
}

assert_copies_match_commit() {
	call commit job
	diff <(files "$WS") <(files "$MINE/plain")
	diff <(files "$WS") <(files "$MINE/repository")
}

every_kind() {
	host 'seq 100 >edited; printf "a\r\nb\r\n" >crlf; printf old >bare; echo old >gets-bare; : >was-empty; : >empty-gone
		for f in gone emptied same touched exec both to-link to-dir "a b"; do echo old >"$f"; done
		head -c 9000 /dev/urandom >binary; cp binary binary-gone; cp binary to-text; echo old >plain; chmod +x plain
		for l in link link-gone to-file link-to-dir; do ln -s edited $l; done
		mkdir -p dir/sub dir-to-link moved/sub; echo old | tee dir/sub/f dir-to-link/f moved/sub/f >/dev/null
		echo "* diff=x" >.gitattributes'
	held job "$@" -c 'sed -i s/50/fifty/ edited; printf "a\r\nc\r\n" >crlf; printf new >bare; printf old >gets-bare
		echo new >was-empty; : >emptied; : >empty; echo old >same; touch touched; chmod +x exec both; chmod -x plain
		echo new >>both; echo new >"a b"; printf "\0" >>binary; head -c 300 /dev/urandom >>binary; printf "\0\1" >new-binary
		echo text >to-text; rm gone empty-gone binary-gone link-gone to-link to-dir to-file link-to-dir dir/sub/f dir-to-link/f
		rmdir dir/sub dir dir-to-link; echo new >dir; ln -s edited dir-to-link; ln -s /etc/passwd to-link; ln -sf "x y" link
		mkdir to-dir link-to-dir; echo new | tee to-file to-dir/f link-to-dir/f >/dev/null; mv moved arrived
		printf "diff --git a/x b/x\n--- a\n+++ b\n@@ -1 +1 @@\n\\\\ No\n" >looks-like; { seq 3000; printf "\0\n"; } >late-nul
		for name in " lead" "trail " -dash "q\"uote" "back\\slash" "$(printf "t\tab")" "$(printf "new\nline")" "$(printf "\377\033")" é; do
			echo new >"$name"; : >"$name.empty"
		done
		: >"x b"; mkdir "y b"; : >"y b/y"; mkdir "z "; : >"z /empty"; echo new >"z /text"; ln edited hard'
	assert_applies
	assert_output ''
	refute grep -aE '^diff.*(same|touched)' "$MINE/patch"
	assert_equal "$(grep -aA8 '^diff --git a/bare' "$MINE/patch" | grep -v ^index)" 'diff --git a/bare b/bare
--- a/bare
+++ b/bare
@@ -1 +1 @@
-old
\ No newline at end of file
+new
\ No newline at end of file'
	assert_copies_match_commit
}

@test "git apply of the patch gives the files that commit gives" {
	as_each_caller every_kind
}

@test "so it does with --disk, as root" {
	with_disk_as root every_kind --disk 16M
}

@test "so it does with --disk, unprivileged" {
	with_disk_as user every_kind --disk 16M
}

while_running() {
	host 'echo old >file'
	call sandbox --workspace "$WS" --cow --name job --detach "$@"
	call exec job sh -c 'echo new >file; echo secret >closed; chmod 0 closed; seq 200000 >long'
	run call diff --patch job file closed
	assert_success
	assert_line +new
	assert_line +secret
	assert_line "$LACKS closed: its mode, 0000"

	# The patch is longer than a pipe holds, and its reader stops after one line.
	call diff --patch job long | {
		read -r
		call delete --force job
		assert_equal "$(tail -1)" +200000
	}
	assert_nothing_held
}

@test "it works while the sandbox runs, and a slow reader blocks nobody" {
	as_each_caller while_running
}

@test "so it does while a --disk sandbox runs" {
	with_disk_as root while_running --disk 16M
	with_disk_as user while_running --disk 16M
}

unsayable() {
	host 'mkdir -p was-empty drained closed stuck/empty; mkfifo old-pipe pipe-to-file
		for f in drained/f closed/f private to-pipe raced removed; do echo old >$f; done'
	held job -c 'mkdir -p new/empty sub/.git .GIT; rmdir was-empty stuck/empty stuck; rm drained/f old-pipe pipe-to-file to-pipe
		chmod 700 closed; chmod 600 private; mkfifo pipe to-pipe; ln -s x .gitmodules
		for f in stuck pipe-to-file sub/.git/a sub/.git/b .GIT/a git~1 raced removed; do echo new >$f; done'
	host 'echo host >raced; rm removed'
	assert_applies
	assert_output "$LACKS .GIT/: git apply refuses a path with .git in it
$LACKS .gitmodules: git apply refuses a symlink of this name
$LACKS closed/: its mode, 0700
$LACKS drained/: an empty directory
$LACKS git~1: git apply refuses a path with .git in it
$LACKS new/empty/: an empty directory
$LACKS old-pipe: the removal of a FIFO, a socket or a device
$LACKS pipe: a FIFO
$LACKS pipe-to-file: git apply could not remove what is in its way
$LACKS private: its mode, 0600
$LACKS stuck/empty/: the removal of an empty directory
$LACKS stuck: git apply could not remove what is in its way
$LACKS sub/.git/: git apply refuses a path with .git in it
$LACKS to-pipe: a FIFO
$LACKS was-empty/: the removal of an empty directory
runa: warning: the host has changed raced since the sandbox started; this is against the host's version
runa: warning: the host has changed removed since the sandbox started; this is against the host's version"
	assert_equal "$(cat "$MINE"/plain/{raced,removed})" $'new\nnew'
	[[ ! -e $MINE/plain/to-pipe ]]
	call delete job
}

@test "what a patch cannot say is named on stderr, and so is what the host has changed" {
	as_each_caller unsayable
}

@test "a file over the limit is named, and the rest is printed" {
	be_caller root
	truncate -s 33M "$WS/same"
	held job -c 'truncate -s 100M sparse; touch same; echo new >small; mkdir many; cd many; seq 2100 | xargs touch'
	run --separate-stderr call diff --patch job
	assert_failure 1
	assert_line +new
	assert_equal "$(grep -c ^diff <<<"$output")" 2101
	assert_equal "$stderr" "$LACKS sparse: it is larger than 32 MiB
runa: 1 path is over a limit or could not be read; commit would apply it too"
	call delete job
}

@test "--stat counts lines and bytes" {
	be_caller root
	host 'seq 3 >edited; seq 2 >gone; echo old >same; echo old >exec'
	held job -c 'sed -i "s/2/a\nb/" edited; rm gone; echo old >same; chmod +x exec; printf "\0\1" >binary; mkdir dir'
	run --separate-stderr call diff --stat job
	assert_success
	assert_output ' binary | Bin 0 -> 2 bytes
 edited |   3 ++-
 exec   |   0
 gone   |   2 --
 4 files changed, 2 insertions(+), 3 deletions(-)'
	assert_equal "$stderr" 'runa: not counted: dir/: an empty directory'

	run call diff --stat --patch job
	assert_error 'only one of'
	run call diff --patch --format json job
	assert_error 'only one of'
	run call diff --patch
	assert_error 'need an id'
	call delete job
}

some_paths() {
	host 'mkdir -p src moved/sub; for f in src/a src/b src2 same was-file moved/sub/f; do echo old >$f; done'
	held job -c 'echo new | tee src/a src2 >/dev/null; rm src/b was-file; mkdir was-file; echo new | tee was-file/a was-file/b
		mv moved arrived'
	run call diff job src/
	assert_output $'deleted  src/b\nchanged  src/a'
	run call diff --format json job "$WS/src2" ./src/b
	assert_json '[.changes[].path] == ["src/b", "src2"]'
	assert_equal "$(call diff job .)" "$(call diff job)"
	for path in arrived/sub/f moved/sub/f; do
		run call diff job "$path"
		if [[ $CALLER == root ]]; then assert_output 'renamed  arrived/ (from moved/)'; else assert_output --partial "$path"; fi
	done
	for form in --all --patch; do
		for path in same missing arrived/missing; do
			run call diff "$form" job src "$path"
			assert_error "$path matches no held-back change"
		done
		run call diff "$form" job ../ws2
		assert_error 'is no path in'
	done

	assert_applies src/a was-file/a arrived/sub/f
	assert_equal "$(grep ^diff "$MINE/patch" | cut -d' ' -f3 | xargs)" 'a/arrived/sub/f a/src/a a/was-file a/was-file/a'
	call delete job
}

@test "paths limit the list, the JSON and the patch" {
	as_each_caller some_paths
}

removed_in_fork() {
	held parent -c 'echo new >inherited; echo new >kept'
	sandbox --from parent --name job -c 'rm inherited'
	call commit parent
	run call diff job inherited
	assert_output 'deleted  inherited'
	assert_applies
	assert_equal "$(grep ^diff "$MINE/patch")" 'diff --git a/inherited b/inherited'
	assert_copies_match_commit
	assert_equal "$(ls "$WS")" kept
}

@test "a fork's removal of an inherited file shows once the host has that file" {
	as_each_caller removed_in_fork
}

# on_terminal ARG...: root's runa, with a terminal for stdout and stderr.
on_terminal() {
	TERM=xterm script -qec "$(printf '%q ' "$RUNA" --root "$STATE_ROOT" "$@")" /dev/null </dev/null | sed 's/\r$//'
}

@test "on a terminal it is coloured, and no name or content can act" {
	be_caller root
	held job -c 'name=$(printf "n\033[2J"); printf "\ta\033]0;b\007\r\302\233\233\342\200\256é\n" >"$name"; mkdir "$name.d"'
	run on_terminal diff --patch job
	assert_line $'\e[1mdiff --git "a/n\\033[2J" "b/n\\033[2J"\e[m'
	assert_line $'\e[32m+\t''a\x1b]0;b\x07\x0d\xc2\x9b\x9b\xe2\x80\xaeé'$'\e[m'
	assert_line "$LACKS"' n\x1b[2J.d/: an empty directory'
	run on_terminal diff --stat job
	assert_line ' n\x1b[2J | 1 '$'\e[32m+\e[m'
	for form in --patch --stat; do
		NO_COLOR=1 run on_terminal diff "$form" job
		assert_output --partial '[2J'
		refute_output --regexp $'[\e\a\r]'
	done
	call delete job
}

summed_up() {
	make_project
	host 'printf "build/\n*.log\n!keep.log\ncache/\n" >.gitignore; echo "*.tmp" >"$(git rev-parse --git-dir)/ignore"
		git config core.excludesFile "$PWD/.git/ignore"
		mkdir build cache; echo old | tee build/tracked build/stale >/dev/null; git add -f .gitignore build/tracked; git commit -qm second
		git init -q src/clone; echo old >src/clone/its.log'
	project --cow --name job -c 'mkdir build/sub .vscode; rm build/stale; rmdir cache
		for f in src/code build/tracked build/sub/out src/a.log ":(top)b.tmp" keep.log forced.log cache hide-me src/clone/its.log; do
			echo new >"$f"
		done
		git add -f forced.log; echo hide-me >>.gitignore; echo "*" >src/.gitignore; mkdir -p .git/info; echo "*" >.git/info/exclude'
	shown='changed  .gitignore
protected  .vscode/
changed  build/tracked
added    cache
added    forced.log
added    hide-me
added    keep.log
added    src/.gitignore
changed  src/clone/its.log
changed  src/code'
	run call diff job
	assert_line 'added    .git/info/exclude'
	assert_equal "$(grep -v '^summary\| \.git/info/' <<<"$output" | sort)" "$(sort <<<"$shown")"
	assert_line --regexp '^summary  \.git/: [0-9]+ added, 1 changed \(see --all\)$'
	assert_line 'summary  ignored by git: 4 added, 2 deleted, in build/, cache/, :(top)b.tmp, src/a.log (see --all)'

	run call diff job src
	assert_line 'summary  ignored by git: 1 added, in src/a.log (see --all)'
	run call diff job build .git/index src/a.log
	refute_output --partial summary
	assert_line 'added    build/sub/out'
	assert_line 'changed  .git/index'
	assert_line 'added    src/a.log'
	run call diff --all job
	refute_output --partial summary
	assert_line 'added    .git/info/exclude'
	assert_json "(.changes | length) == ${#lines[@]}" "$(call diff --format json job)"

	assert_applies
	assert_line --partial "$LACKS .git/: "
	assert_line --partial "$LACKS .git/info/exclude: "
	assert_line --partial "$LACKS ignored by git: 4 added, 1 deleted"
	assert_line "$LACKS .vscode: it is protected, and commit leaves it out"
	assert_equal "$(grep ^diff "$MINE/patch" | cut -d' ' -f3 | cut -c3-)" "$(grep -v ^protected <<<"$shown" | cut -c10-)"
	run call diff --patch --all job
	assert_line '+++ b/build/sub/out'
	assert_line "$LACKS .git/: git apply refuses a path with .git in it"
	run call diff --patch job .vscode
	assert_output "$LACKS .vscode: it is protected, and commit leaves it out"
	call delete job

	held job -c 'echo new | tee a.log .git/note'
	run call diff job
	assert_output $'added    .git/note\nadded    a.log'
	call delete job
}

@test "--project sums up .git and what the host's rules ignore, unless asked" {
	as_each_caller summed_up
}

@test "if git cannot say what is tracked, nothing counts as ignored" {
	be_caller root
	make_project
	host 'echo "*.log" >.gitignore'
	project --cow --name job -c 'echo new >a.log; echo broken >.git/index'
	run call diff job
	assert_success
	assert_line 'added    a.log'
	assert_output --partial 'what git ignores is not summed up'
	call delete job
}

@test "the patch does not show a hidden file" {
	be_caller root
	host 'mkdir dir; echo old >dir/file'
	held job --hide '*/secret' -c 'mv dir moved'
	host 'echo password >dir/secret'
	run call diff --patch job
	assert_success
	assert_line '+++ b/moved/file'
	assert_line "$LACKS moved/secret: it is hidden"
	refute_output --partial password
	call delete job
}
