# Builds the checkout at $1 unoptimized and with full debug info, as $0/elfwright.
mkdir "$0"; cd "$1"
CARGO_PROFILE_DEV_DEBUG=full CARGO_INCREMENTAL=0 cargo build --locked --package elfwright --target-dir "$0/build"
mv "$0/build/debug/elfwright" "$0"
rm -r "$0/build"
