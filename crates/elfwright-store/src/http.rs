//! What every HTTP client here has in common.

use std::time::Duration;

use tokio::time::Instant;

use crate::runtime::random;

/// Must come before the first HTTP client is built.
pub(crate) fn prepare_tls() {
    // It fails if the program has chosen a provider already, and then that one serves.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

#[cfg(feature = "client")]
pub(crate) fn client(
    configure: impl Fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder,
) -> reqwest::Result<reqwest::Client> {
    const AGENT: &str = concat!("elfwright/", env!("CARGO_PKG_VERSION"));
    prepare_tls();
    let builder = || configure(reqwest::Client::builder().user_agent(AGENT).http1_only());
    // A container often has no certificates, and needs none for plain HTTP.
    builder().build().or_else(|_| builder().tls_certs_only([]).build())
}

/// Ever longer pauses between the tries of a request that a busy server has turned away.
pub(crate) struct Backoff {
    pause: Duration,
    deadline: Instant,
}

impl Backoff {
    const FIRST_PAUSE: Duration = Duration::from_millis(100);
    const LONGEST_PAUSE: Duration = Duration::from_secs(5);
    /// S3 answers SlowDown until it has scaled up, which takes far longer than a few retries.
    const PATIENCE: Duration = Duration::from_secs(180);

    pub(crate) fn new() -> Self {
        Self { pause: Self::FIRST_PAUSE, deadline: Instant::now() + Self::PATIENCE }
    }

    pub(crate) fn is_busy(status: reqwest::StatusCode) -> bool {
        use reqwest::StatusCode;
        matches!(status, StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS)
    }

    /// Returns `false`, at once, when it is time to give up.
    pub(crate) async fn pause(&mut self) -> bool {
        if Instant::now() > self.deadline {
            return false;
        }
        // Hosts that were turned away together must not come back together.
        let percent = 50 + (random() % 100) as u32;
        tokio::time::sleep(self.pause * percent / 100).await;
        self.pause = (self.pause * 2).min(Self::LONGEST_PAUSE);
        true
    }
}
