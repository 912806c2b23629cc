# Builds gimli's addr2line, optimized and with full debug info, as $0/bin/addr2line.
CARGO_PROFILE_RELEASE_DEBUG=full cargo install --locked --root "$0" addr2line@0.27.1 --features bin
