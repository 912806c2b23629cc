# The client accepts every write, and hears of the full disk only at close or fsync.
leave_free() {
    # Deleting it would not do: while the server has a file in its cache, that keeps its space.
    : > /export/filler
    free=$(($(stat -f -c '%a * %S' /export)))
    test "$free" -ge "$1"
    head -c $((free - $1)) /dev/zero > /export/filler
}
runs_out() {
    fails elfwright "$@"
    grep 'No space left' /tmp/error
}

cp /files/prog prog
echo old > old
# These come first: the server gives back the space of a deleted file only some time later.
leave_free 0
runs_out inspect prog > report
runs_out man-pages pages
rm report

leave_free 100000
runs_out strip prog
runs_out strip prog -o new
runs_out strip prog -o old
runs_out objcopy --dump-section .rodata=new prog /tmp/copy
runs_out split prog --debug-file /tmp/prog.debug
runs_out split prog -o new --debug-file /tmp/prog.debug
runs_out merge /files/half /files/half.debug -o new
runs_out link extract /files/links -o suite
runs_out link pack /files/links -o new
cmp /files/prog /export/prog
test "$(cat /export/old)" = old
holds_only filler old prog

runs_out publish prog --executables --store store
test -z "$(find /export/store -name '*.executable' -o -name '.elfwright-*')"
rm -r store

runs_out strip prog -o - > piped
rm piped

# There is room for the finished copy, but not for the file to grow as well.
ln prog second
leave_free 1000000
runs_out objcopy --add-section .noise=/files/noise prog
cmp /files/prog /export/second
holds_only filler old prog second
: > /export/filler
