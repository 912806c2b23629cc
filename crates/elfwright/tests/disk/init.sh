#!/bin/busybox sh
# shellcheck shell=dash disable=SC1090,SC1091
# The guest's first process. It runs each scenario on each file system that setup.sh mounts.
/bin/busybox --install -s /bin
export PATH=/bin
mkdir -p /dev /proc /sys /tmp /mnt
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
exec > /dev/ttyS1 2>&1

load_modules() {
    for module in "$@"; do insmod "/modules/$module.ko"; done
}

# fails COMMAND...: it must exit with 1. What it said is left in /tmp/error.
fails() {
    status=0
    "$@" 2> /tmp/error || status=$?
    cat /tmp/error >&2
    test $status = 1
}

# A guest that is stuck says where, and stops.
(sleep 300; echo 'TIMED OUT'; tail -n 20 /tmp/trace; ps; sleep 1; reboot -nf) &

. /scenarios/setup.sh

for path in /scenarios/*.sh; do
    scenario=$(basename "$path" .sh)
    [ "$scenario" != setup ] || continue
    for system in $FILE_SYSTEMS; do
        (set -ex; cd "/mnt/$system"; rm -rf ./*; . "$path") > /tmp/trace 2>&1
        # The shell ignores -e in a command that `if` tests.
        # shellcheck disable=SC2181
        if [ $? = 0 ]; then
            echo "passed $scenario on $system"
        else
            echo "FAILED $scenario on $system"
            tail -n 20 /tmp/trace
        fi
    done
done
echo 'done'
# This waits until the serial port has sent all that.
stty -F /dev/ttyS1 sane
reboot -nf
