#!/bin/busybox sh
# shellcheck shell=dash disable=SC1091
# The guest's first process. The test passes if /script.sh runs to its end.
/bin/busybox --install -s /bin
export PATH=/bin
mkdir -p /dev /proc /sys /tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
exec > /dev/ttyS1 2>&1
cd /tmp || exit

(set -ex; . /script.sh; echo passed) 2> /tmp/trace
tail -n 20 /tmp/trace
echo 'done'
# This waits until the serial port has sent all that.
stty -F /dev/ttyS1 sane
reboot -nf
