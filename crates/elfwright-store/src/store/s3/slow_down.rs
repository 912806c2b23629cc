//! Waits out a bucket's SlowDown.
//!
//! `object_store` has one retry policy for every failure. If that were patient enough for this, a
//! bucket that is not there at all would take minutes to report.

use futures_util::future::BoxFuture;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};

use super::lean::LeanClient;
use crate::http::Backoff;

#[derive(Debug)]
pub(super) struct PatientConnector;

#[derive(Debug)]
struct PatientClient {
    usual: HttpClient,
    lean: Option<LeanClient>,
}

impl HttpConnector for PatientConnector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let usual = ReqwestConnector::default().connect(options)?;
        Ok(HttpClient::new(PatientClient { usual, lean: LeanClient::new(options) }))
    }
}

impl HttpService for PatientClient {
    fn call<'client, 'future>(
        &'client self,
        request: HttpRequest,
    ) -> BoxFuture<'future, Result<HttpResponse, HttpError>>
    where
        'client: 'future,
    {
        Box::pin(async move {
            if let Some(lean) = &self.lean
                && let Some(response) = lean.get_range(&request).await
            {
                return Ok(response);
            }
            let mut backoff = Backoff::new();
            loop {
                let response = self.usual.execute(request.clone()).await?;
                if !Backoff::is_busy(response.status()) || !backoff.pause().await {
                    return Ok(response);
                }
            }
        })
    }
}
