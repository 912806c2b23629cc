//! Counters, in Prometheus' text format. Every label is a constant, so their number is bounded.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::http::StatusCode;

/// What a request is for.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    DebugInfo,
    Executable,
    Source,
    Section,
    Index,
    /// What a publisher asks before it uploads.
    UploadQuery,
    Upload,
    Symbolize,
}

const DOWNLOAD_CODES: &[u16] = &[200, 206, 304, 307, 404, 406, 416, 502, 503, 508];
/// By [`Kind`]: its label, and the statuses that it can get.
const KINDS: [(&str, &[u16]); 8] = [
    ("debuginfo", DOWNLOAD_CODES),
    ("executable", DOWNLOAD_CODES),
    ("source", DOWNLOAD_CODES),
    ("section", DOWNLOAD_CODES),
    ("index", DOWNLOAD_CODES),
    ("upload_query", &[200, 204, 206, 401, 403, 404, 429, 503]),
    ("upload", &[201, 400, 401, 403, 408, 409, 412, 413, 415, 422, 429, 503]),
    ("symbolize", &[200, 400, 408, 413, 415, 429, 503]),
];
const MAX_CODES: usize = 12;

#[derive(Clone, Copy)]
pub(super) enum Counter {
    StoreFailures,
    UploadedBytes,
    UpstreamFiles,
    UpstreamBytes,
    UpstreamMisses,
    UpstreamFailures,
    Addresses,
    LostLogLines,
}

/// By [`Counter`].
const COUNTERS: [(&str, &str); 8] = [
    ("store_failures_total", "Requests that the store has failed."),
    ("uploaded_bytes_total", "Bytes of the files that uploads have added."),
    ("upstream_files_total", "Files that were fetched from upstream and kept."),
    ("upstream_bytes_total", "Bytes of those."),
    ("upstream_misses_total", "Times that an upstream server did not have a file."),
    ("upstream_failures_total", "Times that an upstream server failed, or sent a wrong file."),
    ("symbolized_addresses_total", "Addresses, and locations of profiles, that were asked about."),
    ("lost_log_lines_total", "Lines that the access log could not take."),
];

#[derive(Default)]
pub(super) struct Metrics {
    kinds: [KindCounts; KINDS.len()],
    counters: [AtomicU64; COUNTERS.len()],
    /// Each download that is in flight holds a reference.
    sent_bytes: Arc<AtomicU64>,
}

#[derive(Default)]
struct KindCounts {
    responses: [AtomicU64; MAX_CODES],
    nanoseconds: AtomicU64,
}

/// Counts as a download in flight until it is dropped.
pub(super) struct InFlight(Arc<AtomicU64>);

impl InFlight {
    pub(super) fn count_bytes(&self, len: usize) {
        self.0.fetch_add(len as u64, Relaxed);
    }
}

/// One figure without labels. It is a counter if its name ends in `_total`, and else a gauge.
pub(super) struct Figure(pub(super) &'static str, pub(super) &'static str, pub(super) u64);

impl Metrics {
    pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4";

    pub(super) fn count_response(&self, kind: Kind, status: StatusCode, time: Duration) {
        let (counts, (_, codes)) = (&self.kinds[kind as usize], KINDS[kind as usize]);
        if let Some(index) = codes.iter().position(|&code| status == code) {
            counts.responses[index].fetch_add(1, Relaxed);
        }
        counts.nanoseconds.fetch_add(time.as_nanos() as u64, Relaxed);
    }

    pub(super) fn count(&self, counter: Counter) {
        self.add(counter, 1);
    }

    pub(super) fn add(&self, counter: Counter, amount: u64) {
        self.counters[counter as usize].fetch_add(amount, Relaxed);
    }

    pub(super) fn start_download(&self) -> InFlight {
        InFlight(self.sent_bytes.clone())
    }
}

fn declare(f: &mut fmt::Formatter<'_>, name: &str, help: &str) -> fmt::Result {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    writeln!(f, "# HELP elfwright_{name} {help}\n# TYPE elfwright_{name} {kind}")
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(name, help, value) = self;
        declare(f, name, help)?;
        writeln!(f, "elfwright_{name} {value}")
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        declare(f, "responses_total", "Requests answered.")?;
        for ((kind, codes), counts) in KINDS.iter().zip(&self.kinds) {
            for (code, count) in codes.iter().zip(&counts.responses) {
                let count = count.load(Relaxed);
                writeln!(
                    f,
                    "elfwright_responses_total{{type=\"{kind}\",code=\"{code}\"}} {count}"
                )?;
            }
        }
        declare(f, "lookup_seconds_total", "Time from a request to the head of its answer.")?;
        for ((kind, _), counts) in KINDS.iter().zip(&self.kinds) {
            let time = Duration::from_nanos(counts.nanoseconds.load(Relaxed)).as_secs_f64();
            writeln!(f, "elfwright_lookup_seconds_total{{type=\"{kind}\"}} {time}")?;
        }
        for ((name, help), counter) in COUNTERS.iter().zip(&self.counters) {
            Figure(name, help, counter.load(Relaxed)).fmt(f)?;
        }
        Figure("sent_bytes_total", "Bytes of files sent.", self.sent_bytes.load(Relaxed)).fmt(f)?;
        let downloads = Arc::strong_count(&self.sent_bytes) - 1;
        Figure("downloads", "Downloads in flight.", downloads as u64).fmt(f)
    }
}
