# shellcheck shell=dash
# perf samples the whole machine. Each address that it names must get that name from us, or an alias.

for module in /af_alg.ko /algif_hash.ko /module.ko; do insmod $module; done
mkfifo loaded
busy work > loaded &
read -r _ < loaded
(while :; do sha256sum /bin/busy > sum; done) &
perf record -q -a -e cpu-clock -F 300 -o data -- sleep 20
perf script -i data -F pid,ip,sym,dso | sort -u > samples

# Processes that have exited are left out: only their kernel addresses can still be asked.
for pid in $(cut -c 1-8 samples | sort -u); do
    awk -v pid="$pid" '$1 == pid' samples > all
    where="--pid $pid"
    if ! readlink "/proc/$pid/exe" > program; then where=--kernel; sed -i '/ ffff/!d' all; fi
    if [ "$where" = --kernel ]; then cat all >> of_kernel; continue; fi
    # shellcheck disable=SC2086
    awk '{ print $2 }' all | elfwright symbolize --json --no-demangle $where | paste all - >> both
done
awk '{ print $2 }' of_kernel | elfwright symbolize --json --kernel | paste of_kernel - >> both

awk '
    FILENAME != "both" { address[$3] = address[$3] " 0x" $1; next }
    function field(key) { return match($0, "\"" key "\":\"[^\"]*") ? substr($0, RSTART + length(key) + 4, RLENGTH - length(key) - 4) : "" }
    {
        ours = field("function"); by_module[field("module")]++
        if ($3 == "[unknown]") { if (ours != "") only_we++; else if (field("code") != "") explained++; else wrong++ }
        else if (index($0, "\"function\":\"" $3 "\"")) same++
        else if (ours != "" && index(address[$3], field("function_start"))) alias++
        else if (ours != "" && $2 !~ /^ffff/) { user_alias++; pairs[$3 " = " ours] }
        else { wrong++; print "WRONG", $0 }
    }
    END {
        for (module in by_module) print by_module[module], module
        for (pair in pairs) print "alias?", pair
        printf "%d same, %d by an alias, %d named only by us, %d explained, %d wrong\n", same, alias + user_alias, only_we, explained, wrong
        exit wrong || same < 100 || !by_module["[bpf]"] || !by_module["[xxhash_generic]"] && !by_module["[kernel.kallsyms]"]
    }' /proc/kallsyms both
