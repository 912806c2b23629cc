//! Waits out a bucket's SlowDown.
//!
//! `object_store` has one retry policy for every failure. If that were patient enough for this, a
//! bucket that is not there at all would take minutes to report.

use futures_util::future::BoxFuture;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};

use crate::http::Backoff;

#[derive(Debug)]
pub(super) struct PatientConnector;

#[derive(Debug)]
struct PatientClient(HttpClient);

impl HttpConnector for PatientConnector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(PatientClient(ReqwestConnector::default().connect(options)?)))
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
            let mut backoff = Backoff::new();
            loop {
                let response = self.0.execute(request.clone()).await?;
                if !Backoff::is_busy(response.status()) || !backoff.pause().await {
                    return Ok(response);
                }
            }
        })
    }
}
