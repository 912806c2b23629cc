//! Counters, in Prometheus' text format. Every label is a constant, so their number is bounded.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::http::StatusCode;

use super::query::Query;

const CODES: [u16; 7] = [200, 206, 304, 404, 406, 416, 503];

#[derive(Default)]
pub(super) struct Metrics {
    queries: [QueryCounts; Query::KINDS.len()],
    store_failures: AtomicU64,
    /// Each download that is in flight holds a reference.
    sent_bytes: Arc<AtomicU64>,
}

#[derive(Default)]
struct QueryCounts {
    responses: [AtomicU64; CODES.len()],
    nanoseconds: AtomicU64,
}

/// Counts as a download in flight until it is dropped.
pub(super) struct InFlight(Arc<AtomicU64>);

impl InFlight {
    pub(super) fn count_bytes(&self, len: usize) {
        self.0.fetch_add(len as u64, Relaxed);
    }
}

impl Metrics {
    pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4";

    pub(super) fn count_response(&self, query: &Query, status: StatusCode, time: Duration) {
        let counts = &self.queries[query.index()];
        if let Some(index) = CODES.iter().position(|&code| status == code) {
            counts.responses[index].fetch_add(1, Relaxed);
        }
        counts.nanoseconds.fetch_add(time.as_nanos() as u64, Relaxed);
    }

    pub(super) fn count_store_failure(&self) {
        self.store_failures.fetch_add(1, Relaxed);
    }

    pub(super) fn start_download(&self) -> InFlight {
        InFlight(self.sent_bytes.clone())
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let declare = |f: &mut fmt::Formatter<'_>, name: &'static str, kind, help| {
            writeln!(f, "# HELP {name} {help}\n# TYPE {name} {kind}").map(|()| name)
        };
        let queries = || Query::KINDS.iter().zip(&self.queries);

        let name = declare(f, "elfwright_responses_total", "counter", "Queries answered.")?;
        for (kind, counts) in queries() {
            for (code, count) in CODES.iter().zip(&counts.responses) {
                writeln!(f, "{name}{{type=\"{kind}\",code=\"{code}\"}} {}", count.load(Relaxed))?;
            }
        }
        let help = "Time from a query to the head of its answer.";
        let name = declare(f, "elfwright_lookup_seconds_total", "counter", help)?;
        for (kind, counts) in queries() {
            let time = Duration::from_nanos(counts.nanoseconds.load(Relaxed));
            writeln!(f, "{name}{{type=\"{kind}\"}} {}", time.as_secs_f64())?;
        }
        let name = declare(f, "elfwright_sent_bytes_total", "counter", "Bytes of files sent.")?;
        writeln!(f, "{name} {}", self.sent_bytes.load(Relaxed))?;
        let help = "Queries and downloads that the store has failed.";
        let name = declare(f, "elfwright_store_failures_total", "counter", help)?;
        writeln!(f, "{name} {}", self.store_failures.load(Relaxed))?;
        let name = declare(f, "elfwright_downloads", "gauge", "Downloads in flight.")?;
        writeln!(f, "{name} {}", Arc::strong_count(&self.sent_bytes) - 1)
    }
}
